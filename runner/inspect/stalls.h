/* Tells a stall from a long wait that has an excuse. These do not count towards one:
 *
 * - time spent throttled;
 * - most of a light fair task's wait while its CPU serves other fair tasks. One that is entitled to
 *   a quarter of the CPU or more has no such excuse; below that, its wait counts in proportion;
 * - most of an interval between freezes that was far too long, because the host held the VM up.
 *
 * Time spent behind real-time work is kept apart. It is a stall to look into, but if the work is
 * the scenario's own, the scheduler is not to blame. */
#pragma once

#include "host/tasks/tasks.h"

#define STALL_AFTER_DEFAULT_US 2000000

typedef struct Stalls Stalls;

typedef gboolean (*StallsIsOwnWork)(const Task *task, void *data);

/* Borrows @tasks. @interval_us is the time that should lie between two freezes. */
Stalls *stalls_new(TaskReader *tasks, guint64 interval_us, StallsIsOwnWork is_own_work, void *data);
void stalls_free(Stalls *stalls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stalls, stalls_free)

/* Takes in a freeze's @runnable Tasks, and its @runqueues unless those are NULL. The guest must
 * still be frozen. */
void stalls_update(Stalls *stalls, const GArray *runnable, const GArray *runqueues, guint64 now_ns);

/* How much of @task's wait has no excuse. */
guint64 stalls_unexcused_ns(const Stalls *stalls, const Task *task);

/* How much of that it spent behind the scenario's own real-time work, with no idle CPU to go to. */
guint64 stalls_behind_own_work_ns(const Stalls *stalls, const Task *task);

/* How much of the wait of a fair task that is entitled to @share of its CPU counts, from 0 to 1. */
double stalls_fair_weight(double share);
