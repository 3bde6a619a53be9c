/* Every metric of a run, by cgroup and by phase. Monitors put figures in at each freeze;
 * expectations, results and reports take them out by name. Its size does not grow with time. */
#pragma once

#include "guest/histogram.h"
#include "host/psi/cgroups.h"
#include "host/psi/fold.h"
#include "runner/run/ledger/trend.h"
#include "runner/scenario/figure.h"

typedef enum {
    METRIC_SHARE,     /* cumulative microseconds, judged as a share of guest time */
    METRIC_COUNT,     /* cumulative, judged as a total */
    METRIC_LEVEL,     /* a value at the freeze, judged by its mean over time or its peak */
    METRIC_HISTOGRAM, /* cumulative counts of durations, judged by percentiles */
    METRIC_REPORTED,  /* one figure for the whole run, known once the work has been stopped */
} MetricKind;

typedef struct {
    char *name;
    MetricKind kind;
    const char *unit; /* "" for a plain number, "us" for a time, or as a FigureSpec has it */
    Better better;
    char *absent; /* why no subject has it, or NULL */
    guint index;  /* the first PSI_METRIC_COUNT are the PSI metrics, in PsiMetric's order */
} Metric;

typedef struct {
    guint64 counts[HISTOGRAM_BUCKETS];
} Histogram;

/* What is lost when the host holds the runner up between two freezes. */
typedef enum {
    GAP_NONE,
    GAP_SHORT, /* totals are whole, but peaks and levels went unseen */
    GAP_LONG,  /* the kernel's counters of pressure may have wrapped */
} Gap;

/* A metric over a stretch of the run. */
typedef struct {
    guint64 observed_us;   /* 0 if the subject has no figure in this stretch */
    double sum;            /* the growth; for a level, its integral over time */
    double peak, lowest;   /* of one window, or of a level at one freeze; NaN after a gap */
    gboolean has_extremes; /* from a window that was long enough to count */
    Gap gap;               /* the worst in it */
    Histogram *histogram;
} Summary;

typedef struct {
    guint64 freeze;     /* the Ledger.freeze at which it was last put */
    guint64 put_us;     /* and the time up to which it has been counted */
    double base;        /* what was put at the baseline */
    double value;       /* as last put, less the base; for a histogram, the count */
    double growth;      /* in the last interval; for a level, its integral */
    double latest;      /* the last interval's share, or growth a second, or level */
    const char *absent; /* why this subject has no figure, or NULL; interned */
    guint64 window_us;  /* how much of the open window it has seen */
    double window_growth;
    Summary whole;
    Summary *phases; /* use series_summary() */
    guint phase_count;
    Histogram *last_histogram;
    Histogram *unfinished; /* counted for now, in the whole and in @unfinished_phase; or NULL */
    guint unfinished_phase;
} Series;

/* A cgroup, or the whole machine. */
typedef struct {
    char *path;    /* NULL for the machine */
    VirtAddr addr; /* of its struct cgroup */
    guint64 serial, id;
    gboolean leaf;     /* it was never seen with a child */
    gboolean alive;    /* at the latest freeze */
    gboolean complete; /* FALSE if some of its life went unseen */
    gboolean retired;  /* the runner is removing it, and has had a last look */
    guint64 born_us, seen_us;
    PsiFold *psi; /* NULL if the kernel has no PSI */
    GPtrArray *series;
    Trend trend;
} Subject;

typedef struct {
    char *name;
    guint64 observed_us;
} Phase;

/* What the run does to its guest follows only from the freezes that steer. In a seeded run, those
 * that the user's interval adds only look. In any other run every freeze steers. */
typedef struct {
    guint64 every_us;    /* in a seeded run, a freeze steers at each multiple of this; else 0 */
    gboolean only_looks; /* the latest freeze, or the one that is about to begin */
    guint64 count;
    guint64 at_us, interval_us; /* of the latest that steered */
    gboolean delayed;           /* that interval does not count towards the steps' times */
    guint64 delay_us;           /* the sum of such intervals */
} Steering;

/* Read the members freely; change them through the functions. */
typedef struct {
    GPtrArray *metrics; /* Metric */
    GPtrArray *cgroups; /* Subject: all that were ever seen, in order of appearance */
    GPtrArray *live;    /* Subject: those of the latest freeze, parents first */
    Subject *machine;
    GPtrArray *phases;   /* Phase; the first is "start" */
    guint phase;         /* that the last interval belongs to */
    guint64 freeze;      /* counts from 1, which is the baseline at time 0 */
    guint64 now_us;      /* guest time since the baseline */
    guint64 interval_us; /* since the freeze before */

    /* Pressure is weighted, and peaks are taken, over windows of a fixed length. */
    guint64 window_us; /* with 0, each interval is a window */
    guint64 window_end_us;
    gboolean window_ends; /* with the last interval */

    guint64 planned_interval_us; /* the most that should lie between two freezes; 0 for no limit */
    Gap gap;                     /* in the last interval */
    const char *gap_reason;      /* of the longest so far, or NULL; interned */
    guint64 longest_gap_us;

    /* Intervals that count in no Summary, and in which the scenario's clock stands still. */
    gboolean left_out;      /* the last interval is one */
    guint64 left_out_us;    /* their sum */
    guint64 counts_from_us; /* the end of the latest, or 0 */

    Steering steering;

    GHashTable *by_name, *by_path, *by_id, *by_addr;
} Ledger;

Ledger *ledger_new(void);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

/* Declare a metric before boot where that is possible, so that a misspelt expectation is
 * refused early. Declaring a name again returns the same metric. @unit must be static. */
Metric *ledger_declare(Ledger *ledger, const char *name, MetricKind kind, const char *unit,
                       Better better);
Metric *ledger_metric(const Ledger *ledger, const char *name);
void metric_set_absent(Metric *metric, const char *reason);

/* A live cgroup, or NULL. */
Subject *ledger_find_path(const Ledger *ledger, const char *path);
Subject *ledger_find_id(const Ledger *ledger, guint64 id);
Subject *ledger_find_addr(const Ledger *ledger, VirtAddr addr);

/* Records this freeze's figure, once. A cumulative one counts from what was put at the baseline,
 * or else from zero. */
void ledger_put(Ledger *ledger, Subject *subject, const Metric *metric, double value);

void ledger_put_histogram(Ledger *ledger, Subject *subject, const Metric *metric,
                          const Histogram *cumulative);

/* After ledger_put_histogram(): durations that are still growing. They count as they stand until
 * the next call, and for good in a phase that ends before it. */
void ledger_put_unfinished(Ledger *ledger, Subject *subject, const Metric *metric,
                           const Histogram *unfinished);

/* Records a METRIC_REPORTED figure, which belongs to no freeze and no phase. */
void ledger_put_reported(Subject *subject, const Metric *metric, double value);

void ledger_put_absent(Subject *subject, const Metric *metric, const char *reason);

/* NULL if nothing was ever put. */
const Series *ledger_series(const Subject *subject, const Metric *metric);

#define WHOLE_RUN (-1)

/* The summary of a phase or of WHOLE_RUN; NULL if @series is NULL or has no figure there. */
const Summary *series_summary(const Series *series, int phase);

/* Why series_summary() gives NULL. */
const char *series_absent_reason(const Ledger *ledger, const Series *series, int phase);

/* The index of a phase, or -1. */
int ledger_find_phase(const Ledger *ledger, const char *name);

/* A share, a total, a mean level, or a histogram's 99th percentile (NaN if it is empty). */
double summary_value(const Summary *summary, const Metric *metric);

typedef struct {
    const Subject *subject; /* NULL if no leaf has the metric */
    double value, mean;     /* its summary_value(), and the mean of all the leaves' */
} WorstLeaf;

WorstLeaf ledger_worst_leaf(const Ledger *ledger, const Metric *metric);

guint64 histogram_count(const Histogram *histogram);

/* @fraction is 0.99 for the 99th percentile. NaN if the histogram is empty. */
double histogram_percentile_us(const Histogram *histogram, double fraction);

/* For the run loop. A freeze begins by naming the time, then the cgroups that are alive. */
void ledger_enter_phase(Ledger *ledger, const char *name);
void ledger_begin_freeze(Ledger *ledger, guint64 now_us);

/* Leaves the last interval out. Call it before any figure of that interval is put. */
void ledger_leave_out(Ledger *ledger);

/* The scenario's own time at the latest freeze: guest time, less what has been left out. */
guint64 ledger_scenario_us(const Ledger *ledger);

/* The same for the steps and the end, as of the latest freeze that steered. */
guint64 ledger_schedule_us(const Ledger *ledger);

/* The guest time at which the scenario's clock will show @scenario_us, unless more is left out.
 * G_MAXUINT64 stays that. */
guint64 ledger_due_us(const Ledger *ledger, guint64 scenario_us);

/* As much of a wait that is still going on as lies after all that has been left out. */
guint64 ledger_counted_wait_us(const Ledger *ledger, guint64 wait_us);

/* Ends the open window early, as a new phase does. Call it before the figures are judged. */
void ledger_close_window(Ledger *ledger);

/* The first multiple of @every_us after @us, unless that follows it closely. */
guint64 ledger_next_multiple_us(guint64 us, guint64 every_us);

/* Afterwards @live has a Subject for each of @cgroups, in the same order. */
void ledger_see_cgroups(Ledger *ledger, const GPtrArray *cgroups);
