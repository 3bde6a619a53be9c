#include "runner/monitors/trace/results/tally.h"

#include <string.h>

#define UNREADABLE "the trace lost calls whose filter could not read its string"

/* A cgroup, or the machine, which is the parent of the workload's root. */
typedef struct Account {
    Subject *subject;
    struct Account *parent;
    GHashTable *totals; /* from a function's number to its Totals */
} Account;

typedef struct {
    Metric *calls, *latency;         /* NULL while undeclared */
    gboolean was_missed[MISS_KINDS]; /* by the kernel, in some cgroup */
    gboolean lost_cgroups;           /* some of its calls found the table of rows full */
    gboolean was_left_behind;        /* on a scheduler that has been replaced */
} FunctionState;

struct Tally {
    const Plan *plan;
    Ledger *ledger;
    Account *machine;
    GHashTable *cgroups; /* from an id to its Account, which outlives the cgroup */
    FunctionState *functions;
    GByteArray *previous; /* the rows at the freeze before; NULL until the baseline */
};

static void totals_free(Totals *totals)
{
    g_free(totals->latency);
    g_free(totals->open);
    g_free(totals);
}

static Account *account_new(Subject *subject, Account *parent)
{
    Account account = {.subject = subject,
                       .parent = parent,
                       .totals =
                           g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)totals_free)};
    return g_memdup2(&account, sizeof account);
}

static void account_free(Account *account)
{
    g_hash_table_unref(account->totals);
    g_free(account);
}

static const Totals *totals_of(const Account *account, guint function)
{
    static const Totals none;
    const Totals *totals = g_hash_table_lookup(account->totals, GUINT_TO_POINTER(function));
    return totals ? totals : &none;
}

static void declare(Ledger *ledger, const char *function, gboolean is_timed, FunctionState *state)
{
    g_autofree char *calls = g_strdup_printf("trace.%s.calls", function);
    g_autofree char *latency = g_strdup_printf("trace.%s.latency", function);
    state->calls = ledger_declare(ledger, calls, METRIC_COUNT, "", BETTER_NEITHER);
    if (is_timed)
        state->latency = ledger_declare(ledger, latency, METRIC_HISTOGRAM, "us", BETTER_LOWER);
}

void tally_declare(Ledger *ledger, const char *function, gboolean is_timed)
{
    declare(ledger, function, is_timed, &(FunctionState){0});
}

/* A glob's functions get their metrics when they are first called, or named by an expectation. */
static void declare_known(Tally *tally, GHashTable *traced)
{
    for (guint i = 0; i < tally->plan->functions->len; i++) {
        const PlanFunction *function = &g_array_index(tally->plan->functions, PlanFunction, i);
        g_autofree char *calls = g_strdup_printf("trace.%s.calls", function->name);
        if (!ledger_metric(tally->ledger, calls))
            continue;
        FunctionState metrics = {0};
        declare(tally->ledger, function->name, function->is_timed, &metrics);
        g_hash_table_add(traced, metrics.calls);
        g_hash_table_add(traced, metrics.latency);
        if (!function->absent) {
            tally->functions[i] = metrics;
            continue;
        }
        metric_set_absent(metrics.calls, function->absent);
        if (metrics.latency)
            metric_set_absent(metrics.latency, function->absent);
    }
}

Tally *tally_new(const Plan *plan, Ledger *ledger)
{
    Tally *tally = g_new0(Tally, 1);
    tally->plan = plan;
    tally->ledger = ledger;
    tally->machine = account_new(ledger->machine, NULL);
    tally->cgroups =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)account_free);
    tally->functions = g_new0(FunctionState, plan->functions->len);

    g_autoptr(GHashTable) traced = g_hash_table_new(NULL, NULL);
    declare_known(tally, traced);
    for (guint i = 0; i < ledger->metrics->len; i++) {
        Metric *metric = ledger->metrics->pdata[i];
        if (g_pattern_match_simple("trace.*.*", metric->name) &&
            !g_hash_table_contains(traced, metric))
            metric_set_absent(metric, "the kernel has no such function that can be probed");
    }
    return tally;
}

void tally_free(Tally *tally)
{
    account_free(tally->machine);
    g_hash_table_unref(tally->cgroups);
    g_free(tally->functions);
    g_clear_pointer(&tally->previous, g_byte_array_unref);
    g_free(tally);
}

static Account *find_account(const Tally *tally, guint64 id)
{
    Account *account = g_hash_table_lookup(tally->cgroups, &id);
    return account ? account : tally->machine;
}

static void open_accounts(Tally *tally)
{
    const GPtrArray *live = tally->ledger->live;
    for (guint i = 0; i < live->len; i++) {
        Subject *subject = live->pdata[i];
        if (g_hash_table_contains(tally->cgroups, &subject->id))
            continue;
        g_autofree char *parent_path = g_path_get_dirname(subject->path);
        const Subject *parent = ledger_find_path(tally->ledger, parent_path);
        Account *above = parent ? find_account(tally, parent->id) : tally->machine;
        g_hash_table_insert(tally->cgroups, &subject->id, account_new(subject, above));
    }
}

static Totals *open_totals(Account *account, guint function)
{
    Totals *totals = g_hash_table_lookup(account->totals, GUINT_TO_POINTER(function));
    if (!totals) {
        totals = g_new0(Totals, 1);
        g_hash_table_insert(account->totals, GUINT_TO_POINTER(function), totals);
    }
    return totals;
}

static void credit(Account *account, const TraceRow *row, const TraceRow *before, gboolean is_timed)
{
    Totals *totals = open_totals(account, row->function);
    totals->calls += row->calls - MIN(row->calls, before->calls);
    totals->unreadable += row->unreadable - MIN(row->unreadable, before->unreadable);
    totals->lost_returns += row->lost_returns - MIN(row->lost_returns, before->lost_returns);
    totals->undecided = (gint64)((guint64)totals->undecided + row->undecided - before->undecided);
    for (guint i = 0; is_timed && i < HISTOGRAM_BUCKETS; i++) {
        guint32 growth = row->buckets[i] - before->buckets[i];
        if (growth && !totals->latency)
            totals->latency = g_new0(Histogram, 1);
        if (growth)
            totals->latency->counts[i] += growth;
    }
}

static void fold_row(Tally *tally, const GByteArray *rows, guint index)
{
    const TraceConfig *config = &tally->plan->header.config;
    guint size = trace_row_bytes(config), offset = index * size;
    gboolean is_new = offset >= tally->previous->len;
    if (!is_new && memcmp(rows->data + offset, tally->previous->data + offset, size) == 0)
        return;
    TraceRow row = {0}, before = {0};
    memcpy(&row, rows->data + offset, size);
    if (!is_new)
        memcpy(&before, tally->previous->data + offset, size);
    if (index < config->functions)
        row.function = index;
    if (row.function >= config->functions || (index >= config->functions && !row.cgroup_ids[0]))
        return;

    const PlanFunction *function =
        &g_array_index(tally->plan->functions, PlanFunction, row.function);
    if (!tally->functions[row.function].calls && !function->absent)
        declare(tally->ledger, function->name, function->is_timed, &tally->functions[row.function]);
    tally->functions[row.function].lost_cgroups |= index < config->functions;
    Account *account = tally->machine;
    for (guint level = 0; level < TRACE_ROW_LEVELS && account == tally->machine; level++)
        account = find_account(tally, row.cgroup_ids[level]);
    for (; account; account = account->parent)
        credit(account, &row, &before, function->is_timed);
}

/* Why the count of calls, or with @needs_returns a figure of their returns, is not whole. */
static const char *why_partial(const Tally *tally, const Account *account, guint function,
                               gboolean needs_returns)
{
    const FunctionState *state = &tally->functions[function];
    const Totals *totals = totals_of(account, function);
    if (state->was_left_behind)
        return "the scheduler was loaded again, and the trace covers only the first load";
    if (state->was_missed[MISS_CALL])
        return "the kernel skipped probes that fired inside another, and may have skipped this "
               "one; trace what interrupts call in a run of its own";
    if (state->lost_cgroups && account != tally->machine)
        return "the trace lost the cgroups of some calls, as its table of counts was full";
    if (totals->unreadable)
        return UNREADABLE;
    if (needs_returns && (totals->lost_returns || state->was_missed[MISS_RETURN]))
        return "the trace lost the returns of some calls";
    return NULL;
}

static void put_absent(const Tally *tally, const Account *account, guint function,
                       const char *reason)
{
    const FunctionState *state = &tally->functions[function];
    ledger_put_absent(account->subject, state->calls, reason);
    if (state->latency)
        ledger_put_absent(account->subject, state->latency, reason);
}

static void put_figures(Tally *tally, const Account *account, guint function)
{
    static const Histogram empty;
    const FunctionState *state = &tally->functions[function];
    const Totals *totals = totals_of(account, function);
    const char *why =
        why_partial(tally, account, function,
                    g_array_index(tally->plan->functions, PlanFunction, function).counts_returns);
    if (why)
        ledger_put_absent(account->subject, state->calls, why);
    else
        ledger_put(tally->ledger, account->subject, state->calls, (double)totals->calls);
    if (!state->latency)
        return;
    why = why_partial(tally, account, function, TRUE);
    if (why)
        ledger_put_absent(account->subject, state->latency, why);
    else
        ledger_put_histogram(tally->ledger, account->subject, state->latency,
                             totals->latency ? totals->latency : &empty);
}

static void put_all(Tally *tally, const char *absent)
{
    const GPtrArray *live = tally->ledger->live;
    for (guint function = 0; function < tally->plan->functions->len; function++) {
        for (guint i = 0; tally->functions[function].calls && i <= live->len; i++) {
            const Account *account =
                i ? find_account(tally, ((Subject *)live->pdata[i - 1])->id) : tally->machine;
            if (absent)
                put_absent(tally, account, function, absent);
            else
                put_figures(tally, account, function);
        }
    }
}

void tally_note_miss(Tally *tally, guint function, MissKind kind)
{
    tally->functions[function].was_missed[kind] = TRUE;
}

void tally_note_new_scheduler(Tally *tally)
{
    for (guint i = 0; i < tally->plan->functions->len; i++)
        tally->functions[i].was_left_behind =
            g_array_index(tally->plan->functions, PlanFunction, i).in_scheduler;
}

void tally_add_open_calls(Tally *tally, const GArray *calls)
{
    for (guint i = 0; i < calls->len; i++) {
        const OpenCall *call = &g_array_index(calls, OpenCall, i);
        const Metric *metric = tally->functions[call->function].latency;
        for (Account *account = find_account(tally, call->cgroup_id); account && metric;
             account = account->parent) {
            Totals *totals = open_totals(account, call->function);
            if (!totals->open)
                totals->open = g_new0(Histogram, 1);
            totals->open->counts[histogram_bucket(call->length_ns)]++;
            ledger_put_unfinished(tally->ledger, account->subject, metric, totals->open);
        }
    }
}

/* A loss can come to light after the last freeze that saw its cgroup. */
static guint64 conclude_account(const Tally *tally, const Account *account)
{
    guint64 undecided = 0;
    for (guint function = 0; function < tally->plan->functions->len; function++) {
        const Totals *totals = totals_of(account, function);
        const char *why =
            totals->undecided > 0 ? UNREADABLE : why_partial(tally, account, function, FALSE);
        undecided += MAX(totals->undecided, 0);
        if (why && tally->functions[function].calls)
            put_absent(tally, account, function, why);
    }
    return undecided;
}

guint64 tally_conclude(Tally *tally)
{
    GHashTableIter cgroups;
    g_hash_table_iter_init(&cgroups, tally->cgroups);
    for (void *account; g_hash_table_iter_next(&cgroups, NULL, &account);)
        conclude_account(tally, account);
    return conclude_account(tally, tally->machine);
}

void tally_fold(Tally *tally, const GByteArray *rows)
{
    guint count = rows->len / trace_row_bytes(&tally->plan->header.config);
    open_accounts(tally);
    for (guint i = 0; tally->previous && i < count; i++)
        fold_row(tally, rows, i);
    if (!tally->previous)
        tally->previous = g_byte_array_new();
    g_byte_array_set_size(tally->previous, 0);
    g_byte_array_append(tally->previous, rows->data, rows->len);
    put_all(tally, NULL);
}

void tally_put_absent(Tally *tally, const char *reason)
{
    open_accounts(tally);
    put_all(tally, reason);
}

const Totals *tally_totals(const Tally *tally, guint function)
{
    return totals_of(tally->machine, function);
}

const char *tally_cgroup_path(const Tally *tally, guint64 id)
{
    return find_account(tally, id)->subject->path;
}
