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

typedef struct CgroupShare {
    const Subject *subject;
    struct CgroupShare *parent;
    gboolean named; /* by the expectation's glob */

    guint64 freeze; /* the last at which it had runnable tasks */
    guint tasks, tasks_before;
    CpuMask cpus;
    gboolean unfit; /* it has a task that weights do not govern */

    double weight, used_us, demand_us; /* in this interval */
    double got_us, due_us, pool_us;    /* in all contests */
    guint64 contested_us;
} CgroupShare;

typedef struct {
    Judge judge;
    GPtrArray *usages;
    GHashTable *by_subject;
} FairnessJudge;

static gboolean fairness_open(Judge *judge, G_GNUC_UNUSED const RunView *run, GError **error)
{
    FairnessJudge *self = (FairnessJudge *)judge;

    self->usages = g_ptr_array_new_with_free_func(g_free);
    self->by_subject = g_hash_table_new(NULL, NULL);
    return judge_set_max(judge, FIGURE_SHARE, DEFAULT_MAX_SHARE, error);
}

static void fairness_close(Judge *judge)
{
    FairnessJudge *self = (FairnessJudge *)judge;

    g_ptr_array_unref(self->usages);
    g_hash_table_unref(self->by_subject);
}

/* NULL for the workload root, which has no siblings, and outside it. */
static CgroupShare *usage_for(FairnessJudge *self, const Ledger *ledger, const Subject *subject)
{
    const char *glob = self->judge.expectation->cgroup;
    CgroupShare *usage = g_hash_table_lookup(self->by_subject, subject);

    if (usage || !subject || g_str_equal(subject->path, "."))
        return usage;
    g_autofree char *parent = g_path_get_dirname(subject->path);
    usage = g_new0(CgroupShare, 1);
    usage->subject = subject;
    usage->parent = usage_for(self, ledger, ledger_find_path(ledger, parent));
    usage->named = !glob || cgroup_glob_matches(glob, subject->path);
    g_ptr_array_add(self->usages, usage);
    g_hash_table_insert(self->by_subject, (void *)subject, usage);
    return usage;
}

/* Counts @task in its cgroup and those above, adding to @active the ones that it is first in. */
static void count_task(FairnessJudge *self, const Ledger *ledger, const Task *task,
                       GPtrArray *active)
{
    CgroupShare *usage = usage_for(self, ledger, ledger_find_addr(ledger, task->cgroup));
    gboolean weighed = task->sched_class == TASK_CLASS_FAIR || task->sched_class == TASK_CLASS_EXT;

    for (; usage; usage = usage->parent) {
        if (usage->freeze != ledger->freeze) {
            usage->tasks_before = usage->freeze + 1 == ledger->freeze ? usage->tasks : 0;
            usage->freeze = ledger->freeze;
            usage->tasks = 0;
            usage->cpus = (CpuMask){0};
            usage->unfit = FALSE;
            g_ptr_array_add(active, usage);
        }
        usage->tasks++;
        usage->cpus = cpu_mask_or(usage->cpus, task->allowed);
        usage->unfit |= !weighed || task->throttled;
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
static gboolean measure(CgroupShare *usage, const Observation *observed)
{
    const Ledger *ledger = observed->ledger;
    const Subject *subject = usage->subject;
    guint tasks = MIN(usage->tasks, usage->tasks_before);
    guint width = MIN(tasks, cpu_mask_count(&usage->cpus));

    usage->weight = intent_weight(observed->intent, subject->path);
    usage->used_us = growth_of(ledger, subject, "cpu.usage");
    /* Work that sleeps wants no more than it ran and waited. fmin() passes over a NaN. */
    usage->demand_us = fmin(width * (double)ledger->interval_us,
                            usage->used_us + tasks * growth_of(ledger, subject, "cpu.some"));
    usage->demand_us = fmax(usage->demand_us, usage->used_us);
    return usage->named && tasks > 0 && !usage->unfit && usage->weight > 0 &&
           !isnan(usage->used_us) && !(growth_of(ledger, subject, "cpu.throttled") > 0);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Rivals together, and among them first those that are soonest sated. */
static int compare_usages(const void *first, const void *second)
{
    const CgroupShare *a = *(CgroupShare *const *)first, *b = *(CgroupShare *const *)second;

    if (a->parent != b->parent)
        return COMPARE((guintptr)a->parent, (guintptr)b->parent);
    int order = cpu_mask_compare(&a->cpus, &b->cpus);
    return order ? order : COMPARE(a->demand_us / a->weight, b->demand_us / b->weight);
}

static void deal_out(CgroupShare *const *rivals, guint count, guint64 interval_us)
{
    double pool_us = 0, weight = 0;

    for (guint i = 0; i < count; i++) {
        pool_us += rivals[i]->used_us;
        weight += rivals[i]->weight;
    }
    double left_us = pool_us;
    for (guint i = 0; i < count; i++) {
        CgroupShare *usage = rivals[i];
        double due_us = fmin(usage->demand_us, left_us * usage->weight / weight);
        left_us -= due_us;
        weight -= usage->weight;
        usage->due_us += due_us;
        usage->got_us += usage->used_us;
        usage->pool_us += pool_us;
        usage->contested_us += interval_us;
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
    g_ptr_array_sort(active, compare_usages);

    CgroupShare **usages = (CgroupShare **)active->pdata;
    for (guint first = 0, end = 0; first < active->len; first = end) {
        while (end < active->len && usages[end]->parent == usages[first]->parent &&
               cpu_mask_compare(&usages[end]->cpus, &usages[first]->cpus) == 0)
            end++;
        if (end - first > 1)
            deal_out(usages + first, end - first, observed->ledger->interval_us);
    }
}

static void fairness_conclude(const Judge *judge, G_GNUC_UNUSED const Ledger *ledger,
                              GPtrArray *judgements)
{
    const GPtrArray *usages = ((const FairnessJudge *)judge)->usages;

    for (guint i = 0; i < usages->len; i++) {
        const CgroupShare *usage = usages->pdata[i];
        if (usage->contested_us < CONTEST_MIN_US || usage->pool_us <= 0)
            continue;
        double got = usage->got_us / usage->pool_us, due = usage->due_us / usage->pool_us;
        g_autofree char *detail = g_strdup_printf(
            "it got %.1f%% of the CPU time that it competed for, and its weight is worth %.1f%%",
            got * 100, due * 100);
        judgements_add(judgements, judge->expectation, &judge->limits, usage->subject->path,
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
