/* Runs and holds the debugger's guest. */
#pragma once

#include "runner/commands/debug/debugger.h"

/* Makes ready to drive Debugger.run, and holds it. */
void motion_begin(Debugger *debugger);

/* Ends a turn that is paused in a step, and leaves the run alone from then on. The step runs to its
 * end, or with @break_off is interrupted. */
void motion_end(Debugger *debugger, gboolean break_off);

/* Holds the guest and gives a view of it, which lasts until the guest next runs. */
GuestView *debugger_look(Debugger *debugger, GError **error);

/* Lets the guest run. Fails if it no longer can. */
G_GNUC_WARN_UNUSED_RESULT gboolean debugger_release(Debugger *debugger, GError **error);

/* The same for a command that is about to call the agent. A seeded run puts it in its journal. */
G_GNUC_WARN_UNUSED_RESULT gboolean debugger_begin_action(Debugger *debugger, GError **error);

/* Leaves the guest running or frozen, as Debugger.running says. */
void debugger_settle(Debugger *debugger);

/* Whether the run can be moved on. */
G_GNUC_WARN_UNUSED_RESULT gboolean debugger_check_can_run(Debugger *debugger, GError **error);

/* Runs the guest to @at_us. Stops short at a scheduler's error, and where @probe, which may be
 * NULL, says so. Fails on a signal, when the run ends, and when it diverges. */
G_GNUC_WARN_UNUSED_RESULT
gboolean debugger_run_to(Debugger *debugger, guint64 at_us, Probe *probe, GError **error);

/* A seeded run's exact time, also between two samples. */
guint64 debugger_now_ns(const Debugger *debugger);

typedef enum { WAKE_INPUT, WAKE_INTERRUPT, WAKE_OTHER } Wake;

/* Waits for standard input or for news, while the guest runs if it should. @timeout_us may be -1.
 * It may return sooner, and, while the guest runs, as much later as the next freeze. */
Wake debugger_wait(Debugger *debugger, gint64 timeout_us);
