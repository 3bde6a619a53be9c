/* A run or a snapshot under the user's control. The prompt and the dashboard both drive one. */
#pragma once

#include "host/expr/expr.h"
#include "runner/commands/debug/dashboard/trends.h"
#include "runner/commands/debug/fiber.h"
#include "runner/commands/debug/journal.h"
#include "runner/inspect/sections.h"
#include "runner/run/run.h"

#define AT_SCHEDULER_ERROR "the scheduler has failed, and is still in place"

typedef struct Debugger Debugger;

/* Decides where a command stops the guest. It is asked with the guest frozen: at each stop at a
 * watchpoint, and whenever a turn leaves the guest held. A seeded run also asks at every sample. */
typedef struct {
    gboolean (*wants_stop)(void *data);
    void *data;
    gboolean each_beat; /* ask at those too; the run must be seeded */
    gboolean has_stopped;
} Probe;

/* A turn of the run. It is taken on a fiber, so that the guest can stop in the middle of one of the
 * scenario's steps, and the step can go on afterwards as if nothing had happened. */
typedef struct {
    Fiber *fiber;
    guint64 hold_at_us;
    GPollFD *fds;
    guint fd_count;
    Probe *probe;                   /* or NULL */
    gboolean finishing;             /* it is to end as soon as it can, without a pause */
    gboolean going;                 /* the run is not over */
    guint64 asked_ns, asked_freeze; /* when the probe was last asked */
    gint64 sampled_at_us; /* on the host's clock: when a stop at a watchpoint last took a sample */
} Turn;

/* What a seeded run has for going back. */
typedef struct {
    Journal *journal; /* NULL if the run has no seed */
    RunSpec spec;     /* of the next pass */
    guint64 zero_ns;  /* the guest's clock at time 0 */
    guint passes;     /* after the first */
    char *divergence; /* how the run has differed from what it should have been, or NULL */
    gboolean has_just_diverged;
    void (*redo)(Debugger *debugger, const char *line); /* carries out a command of the journal */
    const char *line;                                   /* of the command that is being run */
    JournalAction *action;                              /* which that has added, or NULL */
} Past;

struct Debugger {
    Run *run; /* one of these two is set, unless going back has failed and ended the debugger */
    Snapshot *snapshot;
    Signals *signals;
    GPollFD waited_for[2];
    Turn turn;
    Past past;
    Trends *trends;
    GuestView *guest;
    ExprScope *scope;
    Machine *machine; /* of the run */
    Ui ui_before;     /* the machine's, which gets its settings back */
    GQueue news;      /* strings for the user: failures, warnings and notes */
    guint reasons_told, warnings_told;
    gboolean running; /* the user wants the guest to run; a look at it still holds it briefly */
    gboolean lent_to_gdb;
    gboolean json;
    gboolean attended; /* a person is at the terminal */
    gboolean wants_dashboard, wants_quit;
    int fatal_signal; /* that ended the debugger */
};

/* Holds @run, which has started, and takes over the lines of its Ui. Going back frees the run, and
 * makes another from @spec, so the caller takes Debugger.run back before it frees the debugger.
 * @recorded is as for journal_new(). */
Debugger *debugger_new_live(Run *run, const RunSpec *spec, const GArray *recorded);
Debugger *debugger_new_saved(Snapshot *snapshot, Signals *signals);
void debugger_free(Debugger *debugger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Debugger, debugger_free)

Target *debugger_target(const Debugger *debugger);

/* Guest time since the work was let go. */
guint64 debugger_now_us(const Debugger *debugger);

/* That time in seconds, with as many decimals as it takes to go there again. Free with g_free(). */
char *debugger_now_text(const Debugger *debugger);

/* "running", "frozen", "ended" or "snapshot". */
const char *debugger_state(const Debugger *debugger);

/* A new run on @machine, whose last run has been freed. */
Run *debugger_run_again(Machine *machine, const RunSpec *spec, GError **error);

/* Frees the run, and starts it again, up to time 0. If it cannot be started, the debugger is to
 * quit, and has no run. */
G_GNUC_WARN_UNUSED_RESULT gboolean debugger_restart(Debugger *debugger, GError **error);

/* Fails, once, after the run has diverged. */
G_GNUC_WARN_UNUSED_RESULT gboolean debugger_check_same(Debugger *debugger, GError **error);

/* Whether a signal has come since the last call. Any but a person's Ctrl-C ends the debugger. */
gboolean debugger_take_signal(Debugger *debugger);

void debugger_add_news(Debugger *debugger, const char *line);

/* Takes the news so far as told. */
void debugger_drop_news(Debugger *debugger);

/* The next piece of news, safe for a terminal, or NULL. Free with g_free(). */
char *debugger_take_news(Debugger *debugger);
