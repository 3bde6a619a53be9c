/* One run that a hunt wants, and what came of it. The hunt orders it in a file, a worker of the
 * pool carries it out, and the outcome comes back in another file. */
#pragma once

#include "runner/base/process/pool.h"
#include "runner/run/options.h"

/* One way in which a run failed. */
typedef struct {
    char *name; /* its code and place, fit for a folder: the same for each failure of that way */
    char *code, *place;
    char *text;
    gboolean ignores_timing; /* a busy host cannot explain it */
    double figure, bound;    /* of an expectation on a metric; otherwise NaN */
} Failure;

Failure *failure_copy(const Failure *failure);
void failure_free(Failure *failure);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Failure, failure_free)

/* Whether @other has the name of @failure, and misses its bound by about as much. */
gboolean failure_is_like(const Failure *failure, const Failure *other);

typedef struct {
    const char *text;    /* of the scenario */
    const char *name;    /* of the scenario, and of the folder that its results may be kept in */
    const char *file;    /* that the user can run it from, or NULL */
    gboolean is_made_up; /* so only what holds for any scheduler is a failure */
    gboolean is_exact;   /* it runs just as under `coldread run`; otherwise a failure ends it */
    gboolean captures;   /* a post-mortem */
    gboolean is_control; /* it runs under the kernel's own scheduler */
    /* If it is made up and not exact, it ends soon after its last event, but not before this time
     * and not while a task may be stalling. */
    guint64 patience_us;
    guint seed; /* that makes the run repeatable, or 0 to leave the options as they are */
} TrialOrder;

typedef struct {
    Verdict verdict;      /* VERDICT_FAIL just if there are @failures */
    GPtrArray *failures;  /* Failure */
    char *code, *subject; /* of the reason why it is broken or skipped, if it is */
    char *text;
    gboolean only_late;    /* it is broken by lateness alone: every step was taken and watched */
    guint64 failed_at_us;  /* in the scenario's time; 0 for a failure after the end */
    guint64 onset_us;      /* the same, but for a stall when the wait began */
    char **operations;     /* that the scheduler has; empty or NULL if they were not read */
    char **operations_run; /* those of them that ran */
    char *folder;          /* of its results, which last until the lane's next trial */
} TrialOutcome;

void trial_outcome_free(TrialOutcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrialOutcome, trial_outcome_free)

/* The outcome's failure that is like @failure, or NULL. */
const Failure *trial_outcome_find(const TrialOutcome *outcome, const Failure *failure);

/* What all the trials of a hunt share. */
typedef struct {
    const Kernel *kernel;
    const RunOptions *options;
    const char *dir;     /* the hunt's */
    const char *scratch; /* a folder for the trials' files */
} TrialSite;

/* These three are called in turn: in the hunt, in the worker of the lane, and in the hunt. */
G_GNUC_WARN_UNUSED_RESULT
gboolean trial_order(const TrialSite *site, guint lane, const TrialOrder *order, GError **error);
int trial_run(const TrialSite *site, PoolJob *job);
TrialOutcome *trial_collect(const TrialSite *site, guint lane, const JobEnd *end);

/* The command that runs the scenario in @file as a trial with @seed does. Free it with g_free(). */
char *trial_command(const TrialSite *site, const char *file, guint seed);
