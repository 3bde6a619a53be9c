/* What the files of the run loop share, and monitors do not see. */
#pragma once

#include "runner/run/guest/work.h"
#include "runner/run/loop/host_wait.h"
#include "runner/run/monitor.h"
#include "runner/run/sampler.h"
#include "runner/run/schedule/schedule.h"

/* Of result.json and samples.jsonl. */
#define RUN_FORMAT 1

typedef struct {
    const Monitor *monitor;
    void *state;
} ActiveMonitor;

typedef struct {
    guint64 t_us;
    const char *name;
} PhaseStart;

struct RunPrivate {
    GArray *monitors;       /* ActiveMonitor */
    Scenario *own_scenario; /* the caller's, loaded again for emulation; or NULL */
    Sampler *sampler;
    WorkBook *work;
    GHashTable *controllers; /* see runner/run/guest/cgroups.c */
    struct Verification *verification;
    FILE *samples;
    Schedule *schedule;
    GArray *phases; /* PhaseStart */
    gboolean folder_is_temporary;
    gboolean sampling;     /* from the baseline to the conclusion */
    gboolean failure_seen; /* by the monitors' `failed` hooks */
    guint64 reached_ns;    /* the guest clock is known to be at least this */
    double speed;          /* guest time to host time, lately */
    GDateTime *started;
    gint64 started_us;
    gint64 held_at_us;  /* the frozen_at_us of the latest sample */
    guint64 sampled_us; /* the guest time of the latest line of samples.jsonl */
    guint64 pinged_us;  /* the guest time of the latest ping */
    HostWait host_wait; /* while it was sampling; or over the set-up, if it got no further */
};

#define FOR_EACH_MONITOR(run, active, hook)                                                        \
    for (const ActiveMonitor *(active) = (const ActiveMonitor *)(run)->private->monitors->data;    \
         (active) <                                                                                \
         (const ActiveMonitor *)(run)->private->monitors->data + (run)->private->monitors->len;    \
         (active)++)                                                                               \
        if ((active)->monitor->hook)

/* Freezes the guest, reads it, and resumes it unless @hold; then folds and records. */
G_GNUC_WARN_UNUSED_RESULT gboolean run_sample(Run *run, gboolean hold, GError **error);

/* The same, but writes no sample unless the guest turns out to have reached @sample_at_us. */
G_GNUC_WARN_UNUSED_RESULT gboolean run_look(Run *run, guint64 sample_at_us, GError **error);

/* A MachineIdle that keeps the freezes and the steps coming while the agent is being waited for. */
gint64 run_sample_while_waiting(void *data, GError **error);

/* Ends the run because of @error, which it frees, if there is one. Returns whether there was none.
 */
gboolean run_go_on(Run *run, GError *error);

/* Shows a failure to the monitors, with the guest frozen, if they have not seen it. */
void run_settle_failure(Run *run);
