/* The waiting tasks that a post-mortem speaks of. */
#pragma once

#include "runner/inspect/guest_view.h"

#define WAITERS_NAMED 3

typedef struct {
    const Task *task;
    double fair_share; /* 1 unless it waits behind other fair tasks */
    gboolean excused;
    gboolean is_work;
} Waiter;

/* How long a wait makes a stall in this guest. */
guint64 waiters_threshold_ns(const GuestView *guest);

/* Whether any task has waited that long. These need guest_view_tasks(). */
gboolean waiters_have_stalled(GuestView *guest);

/* After a stall, each Waiter that has waited for half the threshold, the most telling first.
 * Otherwise the one that has waited longest, if any waits. Free with g_array_unref(). */
GArray *waiters_find(GuestView *guest);
