/* A run or a snapshot under the user's control. The prompt and the dashboard both drive one. */
#pragma once

#include "host/expr/expr.h"
#include "runner/commands/debug/dashboard/trends.h"
#include "runner/commands/debug/fiber.h"
#include "runner/inspect/sections.h"
#include "runner/run/run.h"

#define AT_SCHEDULER_ERROR "the scheduler has failed, and is still in place"

/* Decides where a command stops the guest. It is asked with the guest frozen: at each stop at a
 * watchpoint, and whenever a turn leaves the guest held. */
typedef struct {
    gboolean (*wants_stop)(void *data);
    void *data;
    gboolean has_stopped;
} Probe;

/* A turn of the run. It is taken on a fiber, so that the guest can stop in the middle of one of the
 * scenario's steps, and the step can go on afterwards as if nothing had happened. */
typedef struct {
    Fiber *fiber;
    guint64 hold_at_us;
    GPollFD *fds;
    guint fd_count;
    Probe *probe;         /* or NULL */
    gboolean going;       /* the run is not over */
    gint64 sampled_at_us; /* on the host's clock: when a stop at a watchpoint last took a sample */
} Turn;

typedef struct {
    Run *run; /* exactly one of these two is set */
    Snapshot *snapshot;
    Signals *signals;
    Turn turn;
    Trends *trends;
    GuestView *guest;
    ExprScope *scope;
    Ui ui_before; /* the run's, which gets its settings back */
    GQueue news;  /* strings for the user: failures, warnings and notes */
    guint reasons_told, warnings_told;
    gboolean running; /* the user wants the guest to run; a look at it still holds it briefly */
    gboolean lent_to_gdb;
    gboolean json;
    gboolean attended; /* a person is at the terminal */
    gboolean wants_dashboard, wants_quit;
    int fatal_signal; /* that ended the debugger */
} Debugger;

/* Borrows @run, which has started, and holds it. Takes over the lines of its Ui. */
Debugger *debugger_new_live(Run *run);
Debugger *debugger_new_saved(Snapshot *snapshot, Signals *signals);
void debugger_free(Debugger *debugger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Debugger, debugger_free)

Target *debugger_target(const Debugger *debugger);

/* Guest time since the work was let go. */
guint64 debugger_now_us(const Debugger *debugger);

/* "running", "frozen", "ended" or "snapshot". */
const char *debugger_state(const Debugger *debugger);

/* Holds the guest and gives a view of it, which lasts until the guest next runs. */
GuestView *debugger_look(Debugger *debugger, GError **error);

/* Lets the guest run, as it must before a call to the agent. Fails if it no longer can. */
G_GNUC_WARN_UNUSED_RESULT gboolean debugger_release(Debugger *debugger, GError **error);

/* Leaves the guest running or frozen, as Debugger.running says. */
void debugger_settle(Debugger *debugger);

/* Whether the run can be moved on. */
G_GNUC_WARN_UNUSED_RESULT gboolean debugger_check_can_run(Debugger *debugger, GError **error);

/* Runs the guest to @at_us. Stops short at a scheduler's error, and where @probe, which may be
 * NULL, says so. */
G_GNUC_WARN_UNUSED_RESULT
gboolean debugger_run_to(Debugger *debugger, guint64 at_us, Probe *probe, GError **error);

typedef enum { WAKE_INPUT, WAKE_INTERRUPT, WAKE_OTHER } Wake;

/* Waits for standard input or for news, while the guest runs if it should. @timeout_us may be -1.
 * It may return sooner, and, while the guest runs, as much later as the next freeze. */
Wake debugger_wait(Debugger *debugger, gint64 timeout_us);

/* The next piece of news, safe for a terminal, or NULL. Free with g_free(). */
char *debugger_take_news(Debugger *debugger);
