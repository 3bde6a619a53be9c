/* Two sets of runs, matched up and judged figure by figure. */
#pragma once

#include "runner/results/compare/stats.h"
#include "runner/results/input/cell.h"

typedef enum { SIDE_OLD, SIDE_NEW, SIDE_COUNT } Side;
extern const char *const side_names[SIDE_COUNT];

typedef struct {
    double alpha;     /* the chance of any false alarm, over all figures together */
    double min_share; /* the least change that counts in a share, as a fraction of time */
    double min_ratio; /* and in any other figure, as a fraction of the smaller side */
    char **metrics;   /* globs, or NULL for all */
    char **cgroups;
} CompareOptions;

#define COMPARE_DEFAULTS ((CompareOptions){.alpha = 0.05, .min_share = 0.02, .min_ratio = 0.10})

/* In the order that they are shown. */
typedef enum {
    CHANGE_REGRESSION,
    CHANGE_IMPROVEMENT,
    CHANGE_NEUTRAL, /* in a metric that has no better direction */
    CHANGE_UNCLEAR,
    CHANGE_SAME,
    CHANGE_KIND_COUNT,
} ChangeKind;

/* The runs of both sides that differ only in what is being compared. */
typedef struct {
    char *name;
    GPtrArray *runs[SIDE_COUNT]; /* Cell: those that passed or failed */
    guint broken[SIDE_COUNT], missing[SIDE_COUNT], skipped[SIDE_COUNT]; /* the others */
} RunGroup;

/* With no runs yet. */
RunGroup *group_new(const char *name);
void group_free(RunGroup *group);

typedef struct {
    const RunGroup *group;
    char *cgroup, *metric, *phase; /* @cgroup is NULL for failures, @phase for the whole run */
    char *unit;
    int worse; /* 1 if a rise is bad, -1 if a fall is, or 0 */
    /* Shares are compared by their difference. Other figures spread in proportion to their size, so
     * they are compared by their ratio, through logarithms. */
    gboolean by_ratio;
    gboolean counted;       /* it is a count of events */
    gboolean reported;      /* a command gave it */
    double least_value;     /* below which a ratio means little */
    double least_deviation; /* see stats_difference() */
    SampleStats sides[SIDE_COUNT];
    const Cell *last_run; /* that gave it a value */

    double typical[SIDE_COUNT]; /* the mean; geometric if @by_ratio */
    Interval change;            /* a difference, or a ratio less 1; infinite without an interval */
    double p_value;             /* for failures; otherwise NaN */
    ChangeKind kind;
} Change;

typedef struct {
    GPtrArray *groups;   /* RunGroup */
    RunGroup *together;  /* stands for the groups whose failures are judged as one; has no runs */
    GPtrArray *changes;  /* Change, by kind; figures that never moved are left out */
    GPtrArray *warnings; /* strings */
    GPtrArray *doubts;   /* strings: what could hide a regression */
    guint counts[CHANGE_KIND_COUNT];
    guint constant_count; /* figures that were left out */
    guint thin_count;     /* groups with too few runs to be judged */
    guint least_runs;     /* on any side of any group */
} Comparison;

/* Borrows the cells. Fails, as bad usage, if the sides have nothing in common. */
Comparison *comparison_new(GPtrArray *const cells[SIDE_COUNT], const CompareOptions *options,
                           GError **error);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

/* For comparison_new(): fills the groups, and notes the runs that have no counterpart or no
 * verdict. An axis with one value on each side is what is being compared; runs must agree on every
 * other. */
G_GNUC_WARN_UNUSED_RESULT
gboolean groups_form(Comparison *comparison, GPtrArray *const cells[SIDE_COUNT], GError **error);

/* Adds a warning, unless it is there already: many groups give rise to the same one. */
void comparison_warn(Comparison *comparison, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a reason why the comparison cannot say that there is no regression. */
void comparison_doubt(Comparison *comparison, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* VERDICT_FAIL on a regression; otherwise VERDICT_SKIP on a doubt, or if any group has too few runs
 * to tell. */
Verdict comparison_verdict(const Comparison *comparison);
