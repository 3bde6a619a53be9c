/* One scenario on one kernel:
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

#include "runner/base/error.h"
#include "runner/base/inventory/inventory.h"
#include "runner/machine/agent/payload.h"
#include "runner/run/ledger/ledger.h"
#include "runner/run/options.h"

#define RUN_NO_LIMIT G_MAXUINT64

typedef struct Run Run;
typedef struct Monitor Monitor;

struct Run {
    const Scenario *scenario;
    const RunOptions *options;
    const Kernel *kernel; /* NULL under run_check() */
    Ui *ui;
    char *folder;             /* of this run's results */
    const char *shown_folder; /* where the user will find them; NULL if they will be removed */
    char *reproduce;          /* the command that runs it again */
    Inventory *inventory;     /* every file in @folder is written through it */
    Ledger *ledger;
    Machine *machine;      /* from run_start(); with a target by the time monitors prepare */
    Payload *payload;      /* brings host files and programs into the guest */
    CgroupTree *tree;      /* walked at each freeze, before the monitors read */
    const GPtrArray *walk; /* that walk's Cgroups */
    guint64 clock_ns;      /* the guest's scheduler clock at the latest freeze */
    guint64 baseline_ns;   /* and at time 0 */
    guint steps_done;      /* the scenario's steps before this one have been carried out */
    Verdict verdict;
    GPtrArray *reasons;  /* strings */
    GPtrArray *warnings; /* strings */
    gboolean over;       /* its time is up, or something ended it */
    gboolean cut_short;  /* something ended it */
    gboolean late_steps; /* one came too late for the scenario to mean what it says */
    gboolean guest_lost; /* the agent can no longer be asked; memory may still be read */
    struct RunPrivate *private;
};

/* Validates without a kernel: lets each monitor open. Errors are RUNNER_ERROR_USAGE. */
G_GNUC_WARN_UNUSED_RESULT
gboolean run_check(const Scenario *scenario, const RunOptions *options, GError **error);

/* Fails only on bad input, or if @folder cannot be made. With a NULL @folder the results go to a
 * temporary one, which run_free() removes. Borrows all its arguments. */
Run *run_new(const Scenario *scenario, const RunOptions *options, const Kernel *kernel,
             const char *folder, Ui *ui, GError **error);

/* Ends the VM. */
void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

/* Boots, sets the guest up, takes the baseline at time 0 and lets the work go. FALSE if the run
 * is over already. */
gboolean run_start(Run *run);

/* Resumes the guest if it is held, waits for one thing to happen, and deals with it: a freeze or
 * a step is due, the agent has news, or one of @fds is ready (see their revents). Also freezes at
 * guest time @hold_at_us, and then leaves the guest frozen. FALSE once the run is over. */
gboolean run_turn(Run *run, guint64 hold_at_us, GPollFD *fds, guint fd_count);

/* Takes a sample now and leaves the guest frozen, for a look through machine->target. Works after
 * a panic too. Undo it with run_release(), which is needed before any call to the agent. */
gboolean run_hold(Run *run);
gboolean run_release(Run *run);

/* Takes the last sample and judges the run. Leaves the guest frozen, its work still in place. */
void run_conclude(Run *run);

/* Stops the work, verifies, collects, and writes result.json. */
Verdict run_finish(Run *run);

/* Prints the table of cgroups, and the verdict with its reasons. */
void run_print_table(const Run *run, FILE *stream);
void run_print_verdict(const Run *run, FILE *stream);

/* Gives the verdict `fail`, with a reason. The run goes on. */
void run_fail(Run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Gives the verdict `broken` unless it is `fail`, with a reason. The run goes on. */
void run_mark_broken(Run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Ends the run, with error_verdict() of @error and its message as a reason. */
void run_abort(Run *run, const GError *error);

/* Something the user should know that changes no verdict. */
void run_warn(Run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The guest's path for the file @file (or NULL, for the folder) of a cgroup of the scenario. */
char *run_cgroup_path(const Run *run, const char *cgroup, const char *file);

/* The state of a monitor, or NULL if it sits this run out. */
void *run_monitor_state(const Run *run, const Monitor *monitor);
