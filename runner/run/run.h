/* One scenario on a machine:
 *
 *     run = run_new(...);
 *     if (run_start(run))
 *         while (run_turn(run, RUN_NO_LIMIT, NULL, 0))
 *             ;
 *     run_conclude(run);
 *     verdict = run_finish(run);
 *
 * After run_new(), what goes wrong becomes the run's verdict and reasons, not a GError. */
#pragma once

#include "runner/run/monitor.h"

typedef struct Run Run;

typedef struct {
    const Scenario *scenario;
    const RunOptions *options;
    const Monitor *const *monitors; /* in the order in which they are called; ends with NULL */
    const char *folder; /* for the results; NULL for a temporary one, which run_free() removes */
    const char *shown_folder; /* where the user will find them, if that is not @folder */
    const char *reproduce;    /* the command that runs it again, if that is not `coldread run` */
    const char *const *invocation; /* or only what replaces "run SCENARIO" in it, or NULL */
} RunSpec;

/* Validates without a kernel: lets each monitor open. Errors are RUNNER_ERROR_USAGE. */
G_GNUC_WARN_UNUSED_RESULT gboolean run_check(const RunSpec *spec, GError **error);

/* Text that is the same for two runs on the kernel called @kernel if they could share a VM. Free it
 * with g_free(). */
char *run_machine_kind(const char *kernel, const Scenario *scenario, const RunOptions *options);

/* Fails only on bad input, or if the folder cannot be made. Borrows @machine, and all that @spec
 * points to. */
Run *run_new(const RunSpec *spec, Machine *machine, GError **error);

/* Gives the machine back as it is, running or frozen. */
void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

const RunView *run_view(const Run *run);
Machine *run_machine(const Run *run);

/* Changes RunOptions.interactive, for as long as a person is at a prompt. */
void run_set_interactive(Run *run, gboolean interactive);

/* Someone who looks at the guest in the middle of a turn, also during a step. Either hook may be
 * NULL, and may freeze and hold the guest. */
typedef struct {
    /* The guest is frozen at a watchpoint, and no monitor has seen that yet. */
    void (*trapped)(void *data);

    /* The run is about to wait. Returns the guest time by which that wait must end. */
    guint64 (*waiting)(void *data);
    void *data;
} RunObserver;

void run_set_observer(Run *run, RunObserver observer);

/* Boots the machine, sets the guest up, takes the baseline at time 0 and lets the work go. FALSE if
 * the run is over already. */
gboolean run_start(Run *run);

/* Resumes the guest if it is held, waits for one thing to happen, and deals with it: a freeze or
 * a step is due, the agent has news, or one of @fds is ready (see their revents). Also freezes at
 * guest time @hold_at_us, and then leaves the guest frozen. FALSE once the run is over. */
gboolean run_turn(Run *run, guint64 hold_at_us, GPollFD *fds, guint fd_count);

/* Takes a sample now and leaves the guest frozen, for a look at its memory. Works after
 * a panic too. Undo it with run_release(), which is needed before any call to the agent. */
gboolean run_hold(Run *run);
gboolean run_release(Run *run);

/* Whether the guest is frozen where a monitor's watchpoint stopped it, as at a scheduler's error.
 */
gboolean run_is_trapped(const Run *run);

/* Takes the last sample and judges the run. Leaves the guest frozen, its work still in place. */
void run_conclude(Run *run);

/* Stops the work, verifies, collects, and writes result.json. */
Verdict run_finish(Run *run);

/* Prints the table of cgroups, and the verdict with its reasons. */
void run_print_table(const Run *run, FILE *stream);
void run_print_verdict(const Run *run, FILE *stream);
