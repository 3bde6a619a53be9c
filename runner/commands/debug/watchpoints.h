/* Watchpoints on the memory that an expression reads. The guest must be frozen for each call. */
#pragma once

#include "host/expr/expr.h"
#include "runner/run/run.h"

typedef struct Watchpoints Watchpoints;

/* Borrows @run. */
Watchpoints *watchpoints_new(Run *run);

/* Removes them from the guest. */
void watchpoints_free(Watchpoints *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watchpoints, watchpoints_free)

/* Watches the ExprReads in @reads from now on, and nothing else. */
G_GNUC_WARN_UNUSED_RESULT
gboolean watchpoints_move(Watchpoints *set, const GArray *reads, GError **error);

typedef struct {
    gboolean happened;
    guint cpu;
    VirtAddr addr;
    gboolean to_result; /* see ExprRead */
} CaughtWrite;

/* The write at which the guest has stopped. Each is told of once. */
CaughtWrite watchpoints_take_write(Watchpoints *set);
