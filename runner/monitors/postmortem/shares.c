#include "runner/monitors/postmortem/shares.h"

#include "runner/inspect/guest_view.h"
#include "runner/monitors/verdict/judgement.h"
#include "runner/monitors/verdict/verdict.h"

#include <math.h>

#define RIVALS_NAMED 4
#define NOTEWORTHY_CPUS 0.05

typedef struct {
    const char *path;
    double cpus;
} Rival;

GHashTable *shares_read_runtimes(const RunView *run)
{
    GHashTable *runtimes = g_hash_table_new(NULL, NULL);
    g_autoptr(GuestView) guest = guest_view_new(run->target, NULL, NULL);
    const GArray *tasks = guest_view_tasks(guest, NULL);
    for (guint i = 0; tasks && i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        g_hash_table_insert(runtimes, GINT_TO_POINTER(task->pid),
                            GSIZE_TO_POINTER(task->runtime_ns));
    }
    return runtimes;
}

/* NULL if there is no @subject, or its CPU time in @phase is not known. */
static const Summary *usage_of(const Ledger *ledger, const Subject *subject, int phase)
{
    const Metric *metric = ledger_metric(ledger, "cpu.usage");
    return subject ? series_summary(ledger_series(subject, metric), phase) : NULL;
}

static int busiest_first(const void *a, const void *b)
{
    double left = ((const Rival *)a)->cpus, right = ((const Rival *)b)->cpus;
    return (left < right) - (left > right);
}

/* The leaves that are not in @cgroup, which may be NULL. */
static void add_rivals(GPtrArray *parts, const Ledger *ledger, const char *cgroup, int phase,
                       double span_us)
{
    g_autoptr(GArray) rivals = g_array_new(FALSE, FALSE, sizeof(Rival));
    for (guint i = 0; i < ledger->cgroups->len; i++) {
        const Subject *subject = ledger->cgroups->pdata[i];
        const Summary *usage = usage_of(ledger, subject, phase);
        Rival rival = {.path = subject->path, .cpus = usage ? usage->sum / span_us : 0};
        if (subject->leaf && rival.cpus > 0 && !(cgroup && cgroup_path_below(rival.path, cgroup)))
            g_array_append_val(rivals, rival);
    }
    g_array_sort(rivals, busiest_first);
    double rest = 0;
    for (guint i = 0; i < rivals->len; i++) {
        const Rival *rival = &g_array_index(rivals, Rival, i);
        if (i < RIVALS_NAMED)
            g_ptr_array_add(parts, g_strdup_printf("%s had %.2f", rival->path, rival->cpus));
        else
            rest += rival->cpus;
    }
    if (rivals->len > RIVALS_NAMED)
        g_ptr_array_add(parts, g_strdup_printf("the other cgroups had %.2f", rest));
}

/* The kernel counts the machine's own CPU time by ticks, which a busy host makes it miss. So this
 * goes by the tasks, of which only the whole run is known. */
static void add_busiest_outsider(GPtrArray *parts, const RunView *run, GHashTable *baseline)
{
    g_autoptr(GuestView) guest = guest_view_new(run->target, NULL, NULL);
    const GArray *tasks = guest_view_tasks(guest, NULL);
    const Task *busiest = NULL;
    guint64 most_ns = 0;
    for (guint i = 0; tasks && i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        guint64 before_ns =
            GPOINTER_TO_SIZE(g_hash_table_lookup(baseline, GINT_TO_POINTER(task->pid)));
        if (task->runtime_ns > before_ns + most_ns &&
            !ledger_find_addr(run->ledger, task->cgroup) && !guest_view_is_ours(guest, task)) {
            busiest = task;
            most_ns = task->runtime_ns - before_ns;
        }
    }
    double cpus = (double)most_ns / 1000 / (double)run->ledger->now_us;
    if (busiest && cpus >= NOTEWORTHY_CPUS)
        g_ptr_array_add(parts, g_strdup_printf("task %d (%s) outside the workload had %.2f over "
                                               "the whole run",
                                               busiest->pid, busiest->name, cpus));
}

/* @cgroup is the one that fell short, or NULL. */
static char *explain(const RunView *run, const char *cgroup, const char *phase_name,
                     GHashTable *baseline)
{
    const Ledger *ledger = run->ledger;
    int phase = phase_name ? ledger_find_phase(ledger, phase_name) : WHOLE_RUN;
    const Summary *root = usage_of(ledger, ledger_find_path(ledger, "."), phase);
    if (!root)
        return NULL;
    double span_us = (double)root->observed_us;
    const Summary *own = cgroup && !g_str_equal(cgroup, ".")
                             ? usage_of(ledger, ledger_find_path(ledger, cgroup), phase)
                             : NULL;
    g_autoptr(GPtrArray) parts = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    add_rivals(parts, ledger, own ? cgroup : NULL, phase, span_us);
    add_busiest_outsider(parts, run, baseline);
    g_autofree char *others = g_strjoinv(", ", (char **)parts->pdata);
    guint cpus = run->target->cpu_count;
    return g_strdup_printf("in %s%s, %s had %.2f of the %u CPU%s%s%s",
                           phase_name ? "phase " : "the whole run", phase_name ? phase_name : "",
                           own ? cgroup : "the workload", (own ? own : root)->sum / span_us, cpus,
                           cpus == 1 ? "" : "s",
                           !*others ? ", and no other work had much"
                           : own    ? ", while "
                                    : ": ",
                           others);
}

static gboolean has_failed_the_run(const RunView *run, const Judgement *judgement)
{
    for (guint i = 0; i < run->status->reasons->len; i++) {
        const Reason *reason = run->status->reasons->pdata[i];
        if (reason->code == REASON_EXPECTATION_FAILED &&
            g_str_equal(reason->subject, judgement->title))
            return !isnan(judgement->value);
    }
    return FALSE;
}

static gboolean is_about_cpu_time(const Expectation *expectation)
{
    if (expectation->kind == EXPECT_CHECK)
        return expectation->check == CHECK_FAIRNESS;
    return expectation->kind == EXPECT_METRIC &&
           g_regex_match_simple("^(cpu|work)\\.", expectation->name, G_REGEX_RAW, 0);
}

static gboolean has_same_phase(const void *a, const void *b)
{
    return g_strcmp0(((const Judgement *)a)->expectation->phase,
                     ((const Judgement *)b)->expectation->phase) == 0;
}

char **shares_explain(const RunView *run, GHashTable *baseline)
{
    /* One for each phase. A metric says which cgroup fell short, where unfairness has two sides. */
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (guint i = 0; i < run->scenario->expect->len; i++) {
        const Judgement *worst = verdict_judgements(run, i)->pdata[0];
        if (!is_about_cpu_time(worst->expectation) || !has_failed_the_run(run, worst))
            continue;
        guint slot;
        if (!g_ptr_array_find_with_equal_func(chosen, worst, has_same_phase, &slot))
            g_ptr_array_add(chosen, (void *)worst);
        else if (((const Judgement *)chosen->pdata[slot])->expectation->kind == EXPECT_CHECK)
            chosen->pdata[slot] = (void *)worst;
    }

    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    for (guint i = 0; i < chosen->len; i++) {
        const Judgement *judgement = chosen->pdata[i];
        const Expectation *expectation = judgement->expectation;
        g_autofree char *line =
            explain(run, expectation->kind == EXPECT_METRIC ? judgement->cgroup : NULL,
                    expectation->phase, baseline);
        if (line)
            g_strv_builder_add(lines, line);
    }
    return g_strv_builder_end(lines);
}
