/* fairness: siblings that compete for the same CPUs divide them by weight.
 *
 * In each interval, the rivals are the children of one parent that had runnable tasks at both its
 * ends, may use the same CPUs and were not throttled. The CPU time that they used between them is
 * dealt out by weight, none being due more than it could have used. A cgroup's figure is how far
 * the time that it got lies from the time that it was due, as a share of the latter. */
#include "runner/monitors/verdict/judge.h"

#include <math.h>

#define DEFAULT_MAX_SHARE 0.25

/* A single time slice would swamp a smaller due, so the error is measured against at least this
 * share of the rivals' time. */
#define DUE_FLOOR 0.05
#define CONTEST_MIN_US 200000

typedef struct Account {
    const Subject *subject;
    struct Account *parent;
    gboolean named; /* by the expectation's glob */

    guint64 freeze; /* the last at which it had runnable tasks */
    guint tasks, tasks_before;
    guint64 cpus;
    gboolean unfit; /* it has a task that weights do not govern */

    double weight, used_us, demand_us; /* in this interval */
    double got_us, due_us, pool_us;    /* in all contests */
    guint64 contested_us;
} Account;

typedef struct {
    Judge judge;
    GPtrArray *accounts;
    GHashTable *by_subject;
} FairnessJudge;

static gboolean fairness_open(Judge *judge, G_GNUC_UNUSED const RunView *run, GError **error)
{
    FairnessJudge *self = (FairnessJudge *)judge;

    self->accounts = g_ptr_array_new_with_free_func(g_free);
    self->by_subject = g_hash_table_new(NULL, NULL);
    return judge_set_max(judge, FIGURE_SHARE, DEFAULT_MAX_SHARE, error);
}

static void fairness_close(Judge *judge)
{
    FairnessJudge *self = (FairnessJudge *)judge;

    g_ptr_array_unref(self->accounts);
    g_hash_table_unref(self->by_subject);
}

/* NULL for the workload root, which has no siblings, and outside it. */
static Account *account_for(FairnessJudge *self, const Ledger *ledger, const Subject *subject)
{
    const char *glob = self->judge.expectation->cgroup;
    Account *account = g_hash_table_lookup(self->by_subject, subject);

    if (account || !subject || g_str_equal(subject->path, "."))
        return account;
    g_autofree char *parent = g_path_get_dirname(subject->path);
    account = g_new0(Account, 1);
    account->subject = subject;
    account->parent = account_for(self, ledger, ledger_find_path(ledger, parent));
    account->named = !glob || cgroup_glob_matches(glob, subject->path);
    g_ptr_array_add(self->accounts, account);
    g_hash_table_insert(self->by_subject, (void *)subject, account);
    return account;
}

/* Counts @task in its cgroup and those above, adding to @active the ones that it is first in. */
static void count_task(FairnessJudge *self, const Ledger *ledger, const Task *task,
                       GPtrArray *active)
{
    Account *account = account_for(self, ledger, ledger_find_addr(ledger, task->cgroup));
    gboolean weighed = task->sched_class == TASK_CLASS_FAIR || task->sched_class == TASK_CLASS_EXT;

    for (; account; account = account->parent) {
        if (account->freeze != ledger->freeze) {
            account->tasks_before = account->freeze + 1 == ledger->freeze ? account->tasks : 0;
            account->freeze = ledger->freeze;
            account->tasks = 0;
            account->cpus = 0;
            account->unfit = FALSE;
            g_ptr_array_add(active, account);
        }
        account->tasks++;
        account->cpus |= task->allowed.words[0];
        account->unfit |= !weighed || task->throttled;
    }
}

/* NaN if the metric was not recorded at this freeze. */
static double growth_of(const Ledger *ledger, const Subject *subject, const char *name)
{
    const Metric *metric = ledger_metric(ledger, name);
    const Series *series = metric ? ledger_series(subject, metric) : NULL;
    return series && series->freeze == ledger->freeze ? series->growth : NAN;
}

/* FALSE if it is no rival in this interval. */
static gboolean measure(Account *account, const Observation *observed)
{
    const Ledger *ledger = observed->ledger;
    const Subject *subject = account->subject;
    guint tasks = MIN(account->tasks, account->tasks_before);
    guint width = MIN(tasks, (guint)__builtin_popcountll(account->cpus));

    account->weight = intent_weight(observed->intent, subject->path);
    account->used_us = growth_of(ledger, subject, "cpu.usage");
    /* Work that sleeps wants no more than it ran and waited. fmin() passes over a NaN. */
    account->demand_us = fmin(width * (double)ledger->interval_us,
                              account->used_us + tasks * growth_of(ledger, subject, "cpu.some"));
    account->demand_us = fmax(account->demand_us, account->used_us);
    return account->named && tasks > 0 && !account->unfit && account->weight > 0 &&
           !isnan(account->used_us) && !(growth_of(ledger, subject, "cpu.throttled") > 0);
}

static gboolean are_rivals(const Account *a, const Account *b)
{
    return a->parent == b->parent && a->cpus == b->cpus;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Rivals together, and among them first those that are soonest sated. */
static int compare_accounts(const void *first, const void *second)
{
    const Account *a = *(Account *const *)first, *b = *(Account *const *)second;

    if (a->parent != b->parent)
        return COMPARE((guintptr)a->parent, (guintptr)b->parent);
    if (a->cpus != b->cpus)
        return COMPARE(a->cpus, b->cpus);
    return COMPARE(a->demand_us / a->weight, b->demand_us / b->weight);
}

static void deal_out(Account *const *rivals, guint count, guint64 interval_us)
{
    double pool_us = 0, weight = 0;

    for (guint i = 0; i < count; i++) {
        pool_us += rivals[i]->used_us;
        weight += rivals[i]->weight;
    }
    double left_us = pool_us;
    for (guint i = 0; i < count; i++) {
        Account *account = rivals[i];
        double due_us = fmin(account->demand_us, left_us * account->weight / weight);
        left_us -= due_us;
        weight -= account->weight;
        account->due_us += due_us;
        account->got_us += account->used_us;
        account->pool_us += pool_us;
        account->contested_us += interval_us;
    }
}

static void fairness_fold(Judge *judge, const Observation *observed)
{
    const GArray *tasks = observed->watch->runnable;
    g_autoptr(GPtrArray) active = g_ptr_array_new();

    for (guint i = 0; i < tasks->len; i++)
        count_task((FairnessJudge *)judge, observed->ledger, &g_array_index(tasks, Task, i),
                   active);
    if (!observed->follows)
        return;
    for (guint i = active->len; i-- > 0;)
        if (!measure(active->pdata[i], observed))
            g_ptr_array_remove_index_fast(active, i);
    g_ptr_array_sort(active, compare_accounts);

    Account **accounts = (Account **)active->pdata;
    for (guint first = 0, end = 0; first < active->len; first = end) {
        while (end < active->len && are_rivals(accounts[first], accounts[end]))
            end++;
        if (end - first > 1)
            deal_out(accounts + first, end - first, observed->ledger->interval_us);
    }
}

static void fairness_conclude(const Judge *judge, G_GNUC_UNUSED const Ledger *ledger,
                              GPtrArray *judgements)
{
    const GPtrArray *accounts = ((const FairnessJudge *)judge)->accounts;

    for (guint i = 0; i < accounts->len; i++) {
        const Account *account = accounts->pdata[i];
        if (account->contested_us < CONTEST_MIN_US || account->pool_us <= 0)
            continue;
        double got = account->got_us / account->pool_us, due = account->due_us / account->pool_us;
        g_autofree char *detail = g_strdup_printf(
            "it got %.1f%% of the CPU time that it competed for, and its weight is worth %.1f%%",
            got * 100, due * 100);
        judgements_add(judgements, judge->expectation, &judge->limits, account->subject->path,
                       fabs(got - due) / fmax(due, DUE_FLOOR), detail);
    }
    if (judgements->len == 0)
        judgements_add(judgements, judge->expectation, &judge->limits, judge->expectation->cgroup,
                       NAN, "no two sibling cgroups competed for the same CPUs");
}

const JudgeType fairness_judge = {
    .size = sizeof(FairnessJudge),
    .needs_watch = TRUE,
    .open = fairness_open,
    .fold = fairness_fold,
    .conclude = fairness_conclude,
    .close = fairness_close,
};
