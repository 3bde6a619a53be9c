/* What the commands that move the guest share. */
#pragma once

#include "runner/commands/debug/motion.h"

/* "frozen at 1.250 s", with @why if that is not NULL. The first leaves the JSON object open. The
 * second returns TRUE. */
void begin_state(const Debugger *debugger, const char *why, const SectionOut *out);
gboolean write_state(const Debugger *debugger, const char *why, const SectionOut *out);

/* Freezes the guest, and keeps it so after the command. */
void stand_still(Debugger *debugger);

/* Runs the guest, with a hold at each sample, until @probe stops it or the scheduler has an error.
 * Fails once @within_us have passed. If that is 0, only a script has a limit. */
G_GNUC_WARN_UNUSED_RESULT
gboolean run_until_stopped(Debugger *debugger, Probe *probe, guint64 within_us, GError **error);
