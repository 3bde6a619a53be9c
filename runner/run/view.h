/* What a monitor sees of its run, and what it can ask of it. Only the run changes these members. */
#pragma once

#include "runner/base/inventory/inventory.h"
#include "runner/base/reason.h"
#include "runner/machine/agent/payload.h"
#include "runner/run/ledger/ledger.h"
#include "runner/run/options.h"

#define RUN_NO_LIMIT G_MAXUINT64

/* The latest freeze. */
typedef struct {
    const CgroupTree *tree;
    const GPtrArray *walk; /* the tree's Cgroups */
    guint64 clock_ns;      /* the guest's scheduler clock */
    guint64 baseline_ns;   /* that clock at time 0 */
    guint steps_done;      /* the scenario's steps before this one have been carried out */
} Freeze;

typedef struct {
    Verdict verdict;
    GPtrArray *reasons;    /* Reason */
    GPtrArray *warnings;   /* strings */
    gboolean over;         /* its time is up, or something ended it */
    gboolean cut_short;    /* something ended it */
    gboolean late_steps;   /* one came too late for the scenario to mean what it says */
    gboolean guest_failed; /* a failure is not just a command's own: see Reason */
    gboolean guest_lost;   /* the agent can no longer be asked; memory may still be read */
} RunStatus;

typedef struct {
    const Scenario *scenario;
    const RunOptions *options;
    const Kernel *kernel; /* NULL under run_check() */
    Layout *layout;       /* what the guest is shown of the host */
    const RunStatus *status;
    const Freeze *freeze;
    guint64 end_us; /* the scenario's time at which it is to end, or RUN_NO_LIMIT */
    Ui *ui;
    Ledger *ledger;
    Inventory *inventory;     /* every file of the result is written through it */
    const char *shown_folder; /* where the user will find those; NULL if they will be removed */
    const char *reproduce;    /* the command that runs it again */

    /* Set once the guest has booted. */
    Target *target;
    Agent *agent;
    Payload *payload; /* brings host files and programs into the guest */
    const char *release;
    gint64 hang_timeout_us;
} RunView;

/* These add a reason, and raise the verdict to that of its code. The run goes on. The second takes
 * @reason. */
void run_give_reason(const RunView *view, ReasonCode code, const char *subject, const char *format,
                     ...) G_GNUC_PRINTF(4, 5);
void run_add_reason(const RunView *view, Reason *reason);

/* Ends the run, with @error as a reason. */
void run_abort(const RunView *view, const GError *error);

/* Something the user should know that changes no verdict. */
void run_warn(const RunView *view, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Lets the guest run for at most @timeout_us, or until the agent has news, and dispatches that
 * news. Freezes go on meanwhile, once the run has begun. */
G_GNUC_WARN_UNUSED_RESULT gboolean run_wait(const RunView *view, gint64 timeout_us, GError **error);

/* For a look at guest memory outside the `read` hook. No sample is taken. */
G_GNUC_WARN_UNUSED_RESULT gboolean run_freeze(const RunView *view, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean run_resume(const RunView *view, GError **error);

/* Add and remove a watchpoint in the frozen guest: see vm_watch(), and the `trapped` hook. */
G_GNUC_WARN_UNUSED_RESULT
gboolean run_watch(const RunView *view, VirtAddr addr, guint size_bytes, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean run_unwatch(const RunView *view, VirtAddr addr, GError **error);

/* Under icount the run learns the guest's time only by looking. A monitor that freezes the guest
 * over and over calls this each time, or the run's own looks would never fall due. */
G_GNUC_WARN_UNUSED_RESULT gboolean run_note_time(const RunView *view, GError **error);

/* The CpuRegisters of the frozen guest. */
GArray *run_read_registers(const RunView *view, GError **error);

/* The guest's path for the file @file (or NULL, for the folder) of a cgroup of the scenario. */
char *run_cgroup_path(const RunView *view, const char *cgroup, const char *file);

/* The state of the monitor called @name; NULL if it sits this run out, or has yet to open. */
void *run_monitor_state(const RunView *view, const char *name);
