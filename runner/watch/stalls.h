/* Tells a stall from a long wait that has an excuse. These do not count towards one:
 *
 * - time spent throttled;
 * - most of a light fair task's wait while its CPU serves other fair tasks. One that is entitled to
 *   a quarter of the CPU or more has no such excuse; below that, its wait counts in proportion;
 * - most of an interval between freezes that was far too long, because the host held the VM up. */
#pragma once

#include "host/tasks/tasks.h"

#define STALL_AFTER_DEFAULT_US 2000000

typedef struct Stalls Stalls;

/* Borrows @tasks. */
Stalls *stalls_new(TaskReader *tasks, guint64 freeze_every_us);
void stalls_free(Stalls *stalls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stalls, stalls_free)

/* Takes in a freeze's @runnable Tasks. The guest must still be frozen. */
void stalls_update(Stalls *stalls, const GArray *runnable, guint64 now_ns);

/* How much of @task's wait has no excuse. */
guint64 stalls_unexcused_ns(const Stalls *stalls, const Task *task);

/* How much of the wait of a fair task that is entitled to @share of its CPU counts, from 0 to 1. */
double stalls_fair_weight(double share);
