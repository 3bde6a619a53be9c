/* Takes a seeded run to another moment. An earlier one is reached by running again from the start.
 */
#pragma once

#include "host/vm/qemu/module/protocol.h"
#include "runner/commands/debug/motion.h"

#define BEAT_US ((guint64)LOCKSTEP_BEAT_NS / 1000)

/* The last beat that is not after @time_us. */
static inline guint64 travel_beat_us(guint64 time_us)
{
    return time_us - time_us % BEAT_US;
}

G_GNUC_WARN_UNUSED_RESULT gboolean travel_check_seed(const Debugger *debugger, GError **error);

/* Whether the way to @to_us leads through the start of the run. */
gboolean travel_needs_restart(const Debugger *debugger, guint64 to_us);

/* Goes to @to_us, a beat or the time of a scheduler's error. The user's actions on the way are done
 * again. After a failure the debugger may have no run. */
G_GNUC_WARN_UNUSED_RESULT gboolean travel_to(Debugger *debugger, guint64 to_us, GError **error);

/* Like debugger_run_to(), but does not stop at a scheduler's error. */
G_GNUC_WARN_UNUSED_RESULT
gboolean travel_on(Debugger *debugger, guint64 to_us, Probe *probe, GError **error);

/* Makes the present the end of the past: forgets the actions that came later, and says so. */
void travel_end(Debugger *debugger);
