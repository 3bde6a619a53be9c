/* A monitor adds one feature to every run. It is a folder in runner/monitors/, and a row in the
 * table there. Every hook but @open is optional. They are listed in the order in which they are
 * called. A hook that returns FALSE ends the run, as run_abort() does. */
#pragma once

#include "runner/base/json/writer.h"
#include "runner/run/view.h"

/* What to do with a guest that has stopped at a watchpoint. The highest answer counts. */
typedef enum {
    TRAP_PASS,   /* let it go on */
    TRAP_HOLD,   /* keep it stopped until the current wait has returned, and then ask again */
    TRAP_SAMPLE, /* take a sample of this instant, and show any failure */
} TrapAction;

typedef struct {
    GString *key;           /* all that the outcome depends on */
    gboolean after_cgroups; /* otherwise it comes before them, and so suits other scenarios too */
    gboolean unshared;      /* this run must do it for itself */
} HeadStartPlan;

/* A monitor's part of the set-up that is slow, and the same in many runs. The guest's state after
 * it is kept, and later runs are reset to that. */
typedef struct {
    /* Before boot: adds to @plan. FALSE if there is nothing to do in this run. */
    gboolean (*describe)(const RunView *run, void *state, HeadStartPlan *plan);

    /* The guest runs. Does the work or, if the guest has had it, takes over what was @kept. */
    gboolean (*take)(const RunView *run, void *state, const void *kept, GError **error);

    /* The guest is frozen. Returns what a later run needs, or NULL if none should start from here.
     */
    void *(*keep)(void *state);
    GDestroyNotify free_kept;
} HeadStart;

typedef struct {
    const char *name;

    /* Before boot: validates input (RUNNER_ERROR_USAGE), declares metrics, and gives
     * RUNNER_ERROR_SKIP if run->kernel, which is NULL under `check`, lacks something. Writes no
     * file. A monitor that leaves @state NULL sits the run out. */
    gboolean (*open)(const RunView *run, void **state, GError **error);

    /* For each fault that the kernel reports, from its boot to the end of the run. */
    void (*fault)(const RunView *run, void *state, const FaultReport *report);

    const HeadStart *head_start;

    /* The guest runs, with its cgroups made and no work yet. A monitor that waits here, or in @step
     * or @stop, does so through the agent or run_wait(). */
    gboolean (*prepare)(const RunView *run, void *state, GError **error);

    /* @work has been spawned, as @spawn. */
    void (*work_started)(const RunView *run, void *state, const Work *work, guint32 spawn);

    /* The guest has stopped at a watchpoint from run_watch(), perhaps another monitor's, and is
     * frozen. A freeze that comes at the very same moment can hide the stop. */
    TrapAction (*trapped)(const RunView *run, void *state);

    /* At each freeze, with the guest frozen: copies, briefly. run->freeze and the
     * ledger's time are this freeze's; the ledger's cgroups are not yet. */
    void (*read)(const RunView *run, void *state);

    /* After each freeze: decodes, puts figures in the ledger, judges. Must not read guest memory
     * or call the agent. */
    void (*fold)(const RunView *run, void *state);

    /* Adds members to the freeze's line in samples.jsonl. */
    void (*write_sample)(const RunView *run, void *state, JsonOut *out);

    /* Between freezes, with the guest running and no step under way: does what @read has found to
     * need the agent. */
    gboolean (*act)(const RunView *run, void *state, GError **error);

    /* Is offered each step that the run loop does not know. Ignores those that are not its own. The
     * guest is frozen for a snapshot step, and runs for any other. */
    gboolean (*step)(const RunView *run, void *state, const Step *step, GError **error);

    /* After the last freeze, with the guest still frozen: judges, with run_give_reason(). */
    void (*judge)(const RunView *run, void *state);

    /* When the verdict first becomes `fail`, and again if RunStatus.guest_failed is set later. The
     * guest is frozen: in the same freeze if @read or @judge failed it, otherwise in the next. Not
     * called if there is no target. */
    void (*failed)(const RunView *run, void *state);

    /* The guest runs, and its work is about to be killed. Not called if the guest is lost. */
    gboolean (*before_stop)(const RunView *run, void *state, GError **error);

    /* The guest runs, and its work has been stopped. Not called if the guest is lost. */
    gboolean (*stop)(const RunView *run, void *state, GError **error);

    /* Adds members to result.json. Called whatever happened, even if nothing was booted. */
    void (*write_result)(const RunView *run, void *state, JsonOut *out);

    /* Adds lines to the verdict on the terminal. */
    void (*print)(const RunView *run, void *state, FILE *stream);

    GDestroyNotify close;
} Monitor;
