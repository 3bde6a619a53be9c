/* The guest's scheduler clock, which PSI counts in, as far as its memory shows it. */
#pragma once

#include "host/kernel/reader.h"

typedef struct {
    Target *target;
    VirtAddr runqueues;
    Field clock;
} GuestClock;

G_GNUC_WARN_UNUSED_RESULT
gboolean guest_clock_init(GuestClock *clock, Target *target, GError **error);

/* The latest time on any runqueue. It is at most a tick behind while some CPU is busy, but stands
 * still while they all idle. */
G_GNUC_WARN_UNUSED_RESULT
gboolean guest_clock_read(const GuestClock *clock, guint64 *now_ns, GError **error);
