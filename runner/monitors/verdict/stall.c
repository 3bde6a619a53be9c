#include "runner/monitors/verdict/stall.h"

#include "runner/base/text.h"
#include "runner/monitors/verdict/judge.h"

/* @subject is NULL for a task outside the workload, which no check looks at. It may wait for as
 * long as a check allows the whole workload to. */
static gboolean is_left_to_a_check(const RunView *run, const GPtrArray *judges,
                                   const Subject *subject, guint64 wait_us)
{
    for (guint i = 0; i < judges->len; i++) {
        const Judge *judge = judges->pdata[i];
        if (judge->type != &starvation_judge || !judge_is_in_phase(judge, run->ledger))
            continue;
        if (subject ? judge_covers(judge, subject->path)
                    : !judge->expectation->cgroup && (double)wait_us <= judge->limits.max)
            return TRUE;
    }
    return FALSE;
}

gboolean stall_fail_run(const RunView *run, const GPtrArray *judges)
{
    const Watch *watch = watch_latest(run, NULL);
    guint64 threshold_us = watch_stall_after_us(run), worst_us = 0;
    const Task *worst = NULL;
    const Subject *worst_subject = NULL;

    for (guint i = 0; watch && i < watch->runnable->len; i++) {
        const Task *task = &g_array_index(watch->runnable, Task, i);
        if (task->wait_ns / 1000 <= threshold_us)
            continue;
        guint64 wait_us = watch_unexcused_us(run, task);
        wait_us -= MIN(wait_us, watch_behind_own_work_us(run, task));
        const Subject *subject = ledger_find_addr(run->ledger, task->cgroup);
        gboolean is_worse = !subject == !worst_subject ? wait_us > worst_us : subject != NULL;
        if (wait_us > threshold_us && is_worse &&
            !is_left_to_a_check(run, judges, subject, wait_us)) {
            worst = task;
            worst_subject = subject;
            worst_us = wait_us;
        }
    }
    if (!worst)
        return FALSE;
    g_autofree char *wait = text_duration((double)worst_us);
    g_autofree char *threshold = text_duration((double)threshold_us);
    g_autofree char *outsider = reason_subject_of_line(worst->name);
    run_give_reason(run, REASON_STALL, worst_subject ? worst_subject->path : outsider,
                    "task %d (%s) %s%s stalled: it has waited %s for a CPU, and stall_after is %s",
                    worst->pid, worst->name, worst_subject ? "in " : "outside the workload",
                    worst_subject ? worst_subject->path : "", wait, threshold);
    return TRUE;
}
