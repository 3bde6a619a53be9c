/* no-idle-cpu: no CPU idles while a task that may run on it waits. The figure is the share of the
 * time for which one did. */
#include "runner/monitors/verdict/judge.h"

#include <math.h>

#define DEFAULT_MAX_SHARE 0.2

/* Any CPU is idle for an instant with a task on its way there. One counts only if it is so at both
 * ends of an interval, and has either hardly switched in between or kept the task waiting long. */
#define QUIET_SWITCHES_MAX 10

typedef struct {
    Judge judge;
    gboolean suspects[MACHINE_MAX_CPUS]; /* it was idle beside a task at the last freeze */
    guint64 switches[MACHINE_MAX_CPUS];
    guint64 judged_us, wasted_us;
} IdleJudge;

static gboolean idle_open(Judge *judge, G_GNUC_UNUSED const RunView *run, GError **error)
{
    return judge_set_max(judge, FIGURE_SHARE, DEFAULT_MAX_SHARE, error);
}

static gboolean is_wasted(IdleJudge *self, const Observation *observed, const Runqueue *runqueue)
{
    guint cpu = runqueue->cpu;
    gboolean was_suspect = observed->follows && self->suspects[cpu];
    gboolean quiet = runqueue->switches - self->switches[cpu] <= QUIET_SWITCHES_MAX;

    /* The task that has waited longest of those that could have had this CPU, if it is idle. */
    const GArray *tasks = observed->watch->runnable;
    const Task *waiter = NULL;
    for (guint i = 0; runqueue->online && runqueue->idle && i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        if (!task->running && !task->throttled && !task->frozen &&
            cpu_mask_has(&task->allowed, cpu) && (!waiter || task->wait_ns > waiter->wait_ns) &&
            judge_subject_of(&self->judge, observed->ledger, task))
            waiter = task;
    }

    self->switches[cpu] = runqueue->switches;
    self->suspects[cpu] = waiter != NULL;
    if (!waiter || !was_suspect ||
        !(quiet || waiter->wait_ns / 1000 > observed->ledger->interval_us))
        return FALSE;
    judge_blame(&self->judge, waiter, ledger_find_addr(observed->ledger, waiter->cgroup),
                "waited while CPU %u was idle", cpu);
    return TRUE;
}

static void idle_fold(Judge *judge, const Observation *observed)
{
    IdleJudge *self = (IdleJudge *)judge;
    const GArray *runqueues = observed->watch->runqueues;
    gboolean wasted = FALSE;

    for (guint i = 0; i < runqueues->len; i++) {
        const Runqueue *runqueue = &g_array_index(runqueues, Runqueue, i);
        if (runqueue->cpu < MACHINE_MAX_CPUS)
            wasted |= is_wasted(self, observed, runqueue);
    }
    self->judged_us += observed->follows ? observed->ledger->interval_us : 0;
    self->wasted_us += wasted ? observed->ledger->interval_us : 0;
}

static void idle_conclude(const Judge *judge, G_GNUC_UNUSED const Ledger *ledger,
                          GPtrArray *judgements)
{
    const IdleJudge *self = (const IdleJudge *)judge;

    if (judge->limits.max >= 1) {
        judge_add_inconclusive(judge, judgements, judge->expectation->cgroup,
                               "it could not have failed; give the check a max below 100%");
        return;
    }
    judgements_add(judgements, judge->expectation, &judge->limits, judge->expectation->cgroup,
                   self->judged_us ? (double)self->wasted_us / (double)self->judged_us : NAN,
                   self->judged_us ? judge->culprit : "no two freezes had no step between them");
}

const JudgeType idle_judge = {
    .size = sizeof(IdleJudge),
    .needs_watch = TRUE,
    .open = idle_open,
    .fold = idle_fold,
    .conclude = idle_conclude,
};
