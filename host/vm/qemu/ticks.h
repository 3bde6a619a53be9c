/* The counter behind an emulated CPU's TSC.
 *
 * QEMU remembers the last value that it gave out, leaves that out of a saved state, and never goes
 * below it. A guest that was taken back would see its clocks leap by all the time since, and its
 * watchdogs would fire. No command sets that value, so it is restored in QEMU's own memory. */
#pragma once

#include "host/base/error.h"

#include <sys/types.h>

typedef struct TickCounter TickCounter;

/* The first two members of QEMU's TimersState. */
typedef struct {
    gint64 last_given, offset;
} Ticks;

/* Finds it by the values in @saved, which holds the one state that the stopped QEMU has saved. */
TickCounter *tick_counter_find(pid_t qemu, GBytes *saved, GError **error);
void tick_counter_free(TickCounter *counter);

/* The guest must be stopped. */
G_GNUC_WARN_UNUSED_RESULT
gboolean tick_counter_read(const TickCounter *counter, Ticks *out, GError **error);
G_GNUC_WARN_UNUSED_RESULT
gboolean tick_counter_write(const TickCounter *counter, const Ticks *ticks, GError **error);
