/* What the files of the run loop share, and monitors do not see. */
#pragma once

#include "runner/run/guest/work.h"
#include "runner/run/output/replay.h"
#include "runner/run/run.h"
#include "runner/run/sampler.h"
#include "runner/run/schedule/schedule.h"

typedef struct {
    const Monitor *monitor;
    void *state;
    gboolean has_head_start; /* in this run */
} ActiveMonitor;

typedef struct {
    guint64 t_us;
    const char *name;
} PhaseStart;

/* How long the host kept a vCPU waiting for a CPU, over a stretch of the run. */
typedef struct {
    double waited_us; /* NaN until the stretch has ended, and where the host does not say */
    double share;     /* of the time for which the guest was not frozen; NaN likewise */
    gint64 waited_before_us, ran_before_us; /* the first is -1 until it has begun */
} HostWait;

struct Run {
    RunView view; /* first, for run_of() */
    const Scenario *scenario;
    Scenario *own_scenario; /* the caller's, loaded again for emulation; or NULL */
    RunOptions options;
    Machine *machine;
    GArray *monitors; /* ActiveMonitor */
    RunObserver observer;
    RunStatus status;
    Freeze freeze;
    const char *stage; /* the subject of an error that has none: "boot" */

    char *folder, *reproduce;
    gboolean folder_is_temporary;
    Inventory *inventory;
    FILE *samples;

    HeadStartPlan head_start; /* its key is NULL until the boot */
    guint early_warnings;     /* how many there were before the set-up */

    GuestInputs *inputs; /* of a seeded run; otherwise NULL */
    ExactEnd exact_end;

    Ledger *ledger;
    Sampler *sampler;
    Workload *workload;
    Schedule *schedule;
    gboolean has_cgroups;    /* so work may have been started */
    GHashTable *controllers; /* see runner/run/guest/cgroups.c */
    struct Verification *verification;
    GArray *phases; /* PhaseStart */

    gboolean sampling;                         /* from the baseline to the conclusion */
    gboolean failure_seen, guest_failure_seen; /* by the monitors' `failed` hooks */
    guint64 reached_ns;                        /* the guest clock is known to be at least this */
    double speed;                              /* guest time to host time, lately */
    GDateTime *started;
    gint64 started_us;
    gint64 baseline_us;     /* machine_now_us() at time 0 */
    guint64 held_freeze;    /* the machine's number for the freeze of the latest sample */
    guint64 trapped_freeze; /* and for that of the latest trap that a monitor did not pass */
    guint64 sampled_us;     /* the guest time of the latest line of samples.jsonl */
    guint64 pinged_us;      /* the guest time of the latest ping */
    HostWait host_wait;     /* while it was sampling; or over the set-up, if it got no further */
};

static inline Run *run_of(const RunView *view)
{
    return (Run *)view;
}

#define FOR_EACH_MONITOR(run, active, hook)                                                        \
    for (const ActiveMonitor *(active) = (const ActiveMonitor *)(run)->monitors->data;             \
         (active) < (const ActiveMonitor *)(run)->monitors->data + (run)->monitors->len;           \
         (active)++)                                                                               \
        if ((active)->monitor->hook)

typedef struct {
    gboolean hold;        /* leave the guest frozen */
    gboolean only_looks;  /* in a seeded run: see Steering */
    guint64 sample_at_us; /* write no sample unless the guest turns out to have reached this */

    /* run_sample() sets these. */
    gboolean was_frozen; /* before it was asked for, so its pause is not timed */
    gint64 read_at_us;   /* when the sampler's read began, on the host's clock */
} FreezeRequest;

/* Freezes the guest, reads it, and resumes it; then folds and records. */
G_GNUC_WARN_UNUSED_RESULT gboolean run_sample(Run *run, FreezeRequest request, GError **error);

/* All of a freeze that follows the sampler's read: shows it to the monitors, resumes the guest,
 * folds, and writes the sample. */
G_GNUC_WARN_UNUSED_RESULT
gboolean run_take_in(Run *run, const FreezeRequest *request, GError **error);

/* Before the boot: asks the monitors for their head starts. Returns the key of the state that the
 * guest can start from, or NULL. */
const char *run_plan_head_start(Run *run);

G_GNUC_WARN_UNUSED_RESULT gboolean run_set_up(Run *run, GError **error);

/* Does to the guest what @step says, and returns once that has had its effect. */
G_GNUC_WARN_UNUSED_RESULT gboolean step_take(Run *run, const Step *step, GError **error);

/* Takes the scenario's `offline` CPUs offline. */
G_GNUC_WARN_UNUSED_RESULT gboolean step_set_up_cpus(Run *run, GError **error);

/* The hooks of a MachineBorrower, whose data is the Run. The second keeps the freezes and the steps
 * coming while the agent is being waited for. */
void run_hear_fault(const FaultReport *report, void *data);
gint64 run_sample_while_waiting(void *data, GError **error);

/* If the guest has stopped at a watchpoint, does what the monitors ask. Leaves it frozen unless
 * they all pass. */
G_GNUC_WARN_UNUSED_RESULT gboolean run_attend_trap(Run *run, GError **error);

/* The same within a wait. A step cannot end while the guest is frozen, so if someone is to look at
 * the trap from a prompt, this breaks the step off by failing. It is taken again afterwards. */
G_GNUC_WARN_UNUSED_RESULT gboolean run_attend_trap_while_waiting(Run *run, GError **error);

/* If there is an @error, ends the run because of it, frees it, and returns FALSE. */
gboolean run_go_on(Run *run, GError *error);

/* Shows a failure to the monitors, with the guest frozen, if they have not seen it. */
void run_settle_failure(Run *run);
