/* The monitor that reads runqueues, runnable tasks and the cgroups' CPU time at each freeze.
 * Its metrics are cpu.usage, cpu.throttled, wait.longest and rq.length. */
#pragma once

#include "host/tasks/tasks.h"
#include "runner/inspect/stalls.h"
#include "runner/run/monitor.h"

/* For how long in a row the guest may be unreadable before a figure or a check misses too much. */
#define UNREAD_MAX_US G_USEC_PER_SEC

#define WATCH_MONITOR "watch"

/* The monitor's state: what the latest freeze showed. ledger_find_addr() gives the Subject of a
 * Task's cgroup, or NULL for a task outside the workload. */
typedef struct {
    const GArray *runqueues;               /* Runqueue, by CPU */
    const GArray *runnable;                /* Task, running or waiting, of the whole machine */
    GError *runqueues_error, *tasks_error; /* why one of those is NULL */
    Stalls *stalls;
    guint64 watchdog_us; /* of the sched_ext scheduler, if a task of its own has waited; or 0 */
} Watch;

/* Good from this monitor's read hook until the next freeze. NULL if this freeze could not be read,
 * and then @why, unless it is NULL, is set to a borrowed reason. */
const Watch *watch_latest(const RunView *run, const char **why);

/* How long a wait makes a stall: the scenario's `stall_after`, which may be G_MAXUINT64. By default
 * it is STALL_AFTER_DEFAULT_US, or half of a sched_ext scheduler's watchdog timeout if less. */
guint64 watch_stall_after_us(const RunView *run);

/* A task that has waited past @threshold_us with no excuse (see stalls.h), or NULL. It prefers one
 * of the workload, then the longest wait. Good in the same hooks as watch_latest(). */
const Task *watch_stalled(const RunView *run, guint64 threshold_us);

/* How much of the wait of @task, one of the latest freeze, has no excuse. */
guint64 watch_unexcused_us(const RunView *run, const Task *task);

/* How much of that wait was behind the scenario's own real-time work. */
guint64 watch_behind_own_work_us(const RunView *run, const Task *task);
