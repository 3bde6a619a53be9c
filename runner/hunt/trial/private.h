#pragma once

#include "runner/hunt/trial/trial.h"
#include "runner/run/run.h"

/* What the lookout saw when the run failed. */
typedef struct {
    gboolean has_failed;
    guint64 failed_at_us, onset_us;
    gboolean loader_is_busy; /* a program outside the workload was running, or waiting its turn */
    char *stall_place;       /* or NULL */
} Sighting;

/* Their states are a Sighting, and a pointer to a GArray of OperationCount that may be NULL. The
 * second must come before the scheduler's monitor. */
extern const Monitor lookout_monitor, operations_monitor;

/* exchange.c. The strings of @order are kept in @texts. */
char *trial_path(const TrialSite *site, guint lane, const char *what);
gboolean trial_read_order(const TrialSite *site, guint lane, TrialOrder *order, GStringChunk *texts,
                          GError **error);
gboolean trial_write_outcome(const TrialSite *site, guint lane, const TrialOutcome *outcome,
                             GError **error);
TrialOutcome *trial_outcome_new(void);

/* failure.c. @run has finished, with its results in @folder. */
TrialOutcome *trial_judge(const RunView *run, const char *folder, const TrialOrder *order);
