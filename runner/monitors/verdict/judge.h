/* A judge follows one expectation through a run. There is a type of judge for metrics, one for
 * the kernel's faults, and one for each built-in check. */
#pragma once

#include "runner/base/cgroup_paths.h"
#include "runner/monitors/verdict/intent.h"
#include "runner/monitors/verdict/judgement.h"
#include "runner/monitors/watch/watch.h"
#include "runner/run/view.h"

typedef struct Judge Judge;

/* A freeze that ends an interval in the judge's phase. */
typedef struct {
    const RunView *run;
    const Ledger *ledger;
    const Watch *watch; /* not NULL for a judge that needs it */
    const Intent *intent;
    gboolean follows; /* the judge saw the freeze before too, and no step has come between */
} Observation;

typedef struct {
    size_t size; /* of a struct that starts with the Judge. It begins as zeros. */
    gboolean needs_watch;

    /* Sets the limits. Only this and @conclude are required. */
    gboolean (*open)(Judge *judge, const RunView *run, GError **error);

    /* While the guest is frozen. TRUE if the expectation has failed for good, which fails the run
     * in this freeze, so that the post-mortem shows the cause. */
    gboolean (*read)(Judge *judge, const Observation *observed);

    /* Once the ledger has the freeze's figures. */
    void (*fold)(Judge *judge, const Observation *observed);

    /* For each heading of a fault's report in the kernel's log. */
    void (*fault)(Judge *judge, const FaultReport *report);

    /* Adds at least one Judgement. */
    void (*conclude)(const Judge *judge, const Ledger *ledger, GPtrArray *judgements);
    void (*close)(Judge *judge);
} JudgeType;

struct Judge {
    const JudgeType *type;
    const Expectation *expectation;
    Limits limits;
    guint64 end_us;      /* the run's, as written; the last freeze comes a little after it */
    guint64 seen_us;     /* the time for which it has been shown the run */
    guint64 last_freeze; /* the latest that it was shown */
    guint64 last_us;     /* and the scenario's time then */
    char *why_unread;    /* why there was no Watch for it, the last time that was so */
    guint64 unread_us, longest_unread_us; /* for how long that has been so, and the most in a row */
    Gap gap;                              /* the worst in its phase */
    guint64 longest_interval_us;
    gboolean failed_early;
    gboolean waits_for_stop; /* its figure is known only once the work has been stopped */

    /* For a check that ends with one figure: that, and the task most to blame. */
    double figure;
    char *culprit;
};

extern const JudgeType metric_judge, fault_judge;
extern const JudgeType starvation_judge, fairness_judge, isolation_judge, idle_judge;

Judge *judge_new(const JudgeType *type, const Expectation *expectation, const RunView *run,
                 GError **error);
void judge_free(Judge *judge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Judge, judge_free)

/* Whether the latest interval is one that the judge looks at. */
gboolean judge_is_in_phase(const Judge *judge, const Ledger *ledger);

/* Show the judge the latest freeze, if that is in its phase. @watch is NULL for the reason @why.
 * judge_read() is TRUE once: in the freeze in which the expectation fails for good. */
gboolean judge_read(Judge *judge, const RunView *run, const Intent *intent, const Watch *watch);
void judge_fold(Judge *judge, const RunView *run, const Intent *intent, const Watch *watch,
                const char *why);

/* At least one Judgement, the worst first. */
GPtrArray *judge_conclude(const Judge *judge, const Ledger *ledger);

/* For the judges themselves. */

/* Sets the limits of a check, which has only a max. */
gboolean judge_set_max(Judge *judge, FigureUnit unit, double fallback, GError **error);

/* Whether the expectation's glob, if it has one, matches @path or a cgroup above it. */
gboolean judge_covers(const Judge *judge, const char *path);

/* The cgroup of @task if the judge covers it; NULL too for a task outside the workload. */
const Subject *judge_subject_of(const Judge *judge, const Ledger *ledger, const Task *task);

/* Sets the culprit to "task 139 (spin) in batch/a " and what @format says. */
void judge_blame(Judge *judge, const Task *task, const Subject *subject, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Adds a Judgement that cannot be judged, for a reason that is not the kernel's fault. */
void judge_add_inconclusive(const Judge *judge, GPtrArray *judgements, const char *cgroup,
                            const char *why);

/* A `conclude` that gives the judge's figure and culprit. */
void judge_conclude_figure(const Judge *judge, const Ledger *ledger, GPtrArray *judgements);
