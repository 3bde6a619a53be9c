/* One way of failing, from its first sighting to its minimal scenario. A finding asks for trials,
 * several at a time if it can use them, and keeps its folder up to date as their outcomes come. */
#pragma once

#include "runner/hunt/shrink/shrinker.h"
#include "runner/hunt/store.h"
#include "runner/hunt/trial/trial.h"

#define MINIMAL_FILE "minimal.yaml"
#define ORIGINAL_FILE "original.yaml"

/* Below the hunt's folder, for the runs that are no findings. */
#define OTHER_RUNS_FOLDER "runs"

typedef enum {
    FINDING_CONFIRMING,
    FINDING_SHRINKING,
    FINDING_MEASURING, /* how often the minimal scenario fails, and under which schedulers */
    FINDING_SEEDING,   /* a flaky failure gets a seed, with which it always comes */
    FINDING_DONE,
    FINDING_KNOWN,       /* the user has listed it, so nothing is spent on it */
    FINDING_UNCONFIRMED, /* a busy host could explain it, and it did not come back */
} FindingStage;

typedef enum { CONTROL_UNKNOWN, CONTROL_PASSES, CONTROL_FAILS, CONTROL_FAILS_OTHERWISE } Control;

typedef struct {
    guint runs, failures;
} FailureRate;

/* The hunt counts its @scenarios, and only this folder changes the other members. */
typedef struct {
    Failure *failure;
    FindingStage stage;
    char *folder;     /* below the hunt's */
    Draft *minimal;   /* the smallest scenario so far */
    FailureRate rate; /* of that scenario */
    guint seed;       /* with which it fails, or 0 */
    Control control;
    gboolean has_scheduler;
    gboolean is_cut_short; /* time ran out before it was as small as it could be */
    guint scenarios;       /* in which the search has met it */
    guint number;          /* of the first of those */
    gint64 found_us;       /* from the start of the hunt */
    gint64 spent_us;       /* on its trials */
    guint trials;
    struct Inquiry *inquiry;
} Finding;

typedef struct {
    const TrialSite *site;
    Store *store;
    const Draft *scenario;
    const TrialOutcome *outcome; /* whose first failure it is */
    gboolean is_made_up, is_known;
    guint number;
    gint64 found_us;
} FindingSource;

/* Keeps the outcome's results. Borrows the site and the store. */
Finding *finding_new(const FindingSource *source, GError **error);
void finding_free(Finding *finding);

/* It has been confirmed, and is not known. */
gboolean finding_counts(const Finding *finding);
gboolean finding_is_shrunk(const Finding *finding);
gboolean finding_is_open(const Finding *finding);

typedef struct FindingTrial FindingTrial;

/* Fills in @order, which lasts until the trial is reported. NULL if it wants none just now. */
FindingTrial *finding_next_trial(Finding *finding, TrialOrder *order);

/* Takes @trial. */
G_GNUC_WARN_UNUSED_RESULT
gboolean finding_report(Finding *finding, FindingTrial *trial, const TrialOutcome *outcome,
                        gint64 elapsed_us, GError **error);

/* Stops shrinking, so that there is time left to measure. */
void finding_hurry(Finding *finding);

/* Ends the work on it, which has no trial under way, and saves what is known. */
G_GNUC_WARN_UNUSED_RESULT gboolean finding_close(Finding *finding, GError **error);

/* "It failed 5 of 5 runs. The kernel's own scheduler passes it." Free both with g_free(). */
char *finding_describe_runs(const Finding *finding);
char *finding_command(const Finding *finding);
