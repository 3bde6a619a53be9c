/* What other monitors ask of the watch. */
#include "runner/monitors/watch/watch.h"

const Watch *watch_latest(const RunView *run, const char **why)
{
    const Watch *watch = run_monitor_state(run, WATCH_MONITOR);
    if (watch->runqueues && watch->runnable)
        return watch;
    const GError *failure = watch->tasks_error ? watch->tasks_error : watch->runqueues_error;
    if (why)
        *why = failure ? failure->message : "the guest has not been read";
    return NULL;
}

guint64 watch_stall_after_us(const RunView *run)
{
    const Watch *watch = run_monitor_state(run, WATCH_MONITOR);
    if (run->scenario->stall_after_us)
        return run->scenario->stall_after_us;
    guint64 default_us = (guint64)STALL_AFTER_DEFAULT_US * run->scenario->slowdown;
    return watch->watchdog_us ? MIN(default_us, watch->watchdog_us / 2) : default_us;
}

guint64 watch_unexcused_us(const RunView *run, const Task *task)
{
    const Watch *watch = run_monitor_state(run, WATCH_MONITOR);
    return ledger_counted_wait_us(
        run->ledger, MIN(task->wait_ns, stalls_unexcused_ns(watch->stalls, task)) / 1000);
}

guint64 watch_behind_own_work_us(const RunView *run, const Task *task)
{
    const Watch *watch = run_monitor_state(run, WATCH_MONITOR);
    return stalls_behind_own_work_ns(watch->stalls, task) / 1000;
}

const Task *watch_stalled(const RunView *run, guint64 threshold_us)
{
    const Watch *watch = watch_latest(run, NULL);
    const Task *worst = NULL;
    gboolean worst_is_work = FALSE;
    for (guint i = 0; watch && i < watch->runnable->len; i++) {
        const Task *task = &g_array_index(watch->runnable, Task, i);
        if (watch_unexcused_us(run, task) <= threshold_us)
            continue;
        gboolean is_work = cgroup_tree_find(run->freeze->tree, task->cgroup) != NULL;
        if (!worst || is_work > worst_is_work ||
            (is_work == worst_is_work && task->wait_ns > worst->wait_ns)) {
            worst = task;
            worst_is_work = is_work;
        }
    }
    return worst;
}
