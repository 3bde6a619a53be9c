/* The work on a finding. finding.c keeps its folder, stages.c decides what comes next, and trials.c
 * orders the runs and takes in their outcomes. */
#pragma once

#include "runner/hunt/finding/finding.h"

/* A scenario on which a decision waits. */
typedef struct {
    Candidate *candidate;
    guint misses;
    gboolean has_failed; /* and so it waits for its control */
} Attempt;

typedef struct Inquiry {
    const TrialSite *site;
    Store *store;
    gboolean is_made_up;
    char *file;                     /* the path of the minimal scenario */
    guint64 failed_at_us, onset_us; /* the latest of each that has been seen */
    guint epoch;                    /* changes with the stage; older trials count for nothing */
    guint under_way, broken;        /* trials of this epoch, not counting controls */
    guint controls;
    gboolean control_under_way;
    gboolean has_own_results; /* the folder's are those of the minimal scenario */
    Shrinker *shrinker;
    guint tries;
    guint shrinking_seed; /* with which it was confirmed, if it did not come back without; or 0 */
    guint seeds_tried;
    gint64 spent_before_us; /* on the finding, when its present stage began */
    guint step;             /* of the minimal scenario, in the shrinker's history */
    GQueue waiting;         /* Attempt */
} Inquiry;

void attempt_free(void *data);

/* Brings the folder's place and its minimal scenario up to date. */
gboolean inquiry_save(Finding *finding, GError **error);
void inquiry_note_times(Inquiry *inquiry, const TrialOutcome *outcome);

/* Makes the scenario at @step of the shrinker's history the minimal one. */
void inquiry_adopt(Finding *finding, guint step);

/* Whether each candidate must also pass under the kernel's own scheduler. */
gboolean inquiry_needs_controls(const Finding *finding);
gboolean inquiry_awaits_control(const Finding *finding);

/* How many runs the present stage should have under way, as far as it knows. */
guint inquiry_runs_wanted(const Finding *finding);

/* Goes on to the next stage, if the present one has all that it needs. */
void inquiry_advance(Finding *finding);
