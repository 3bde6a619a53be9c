/* Judges a metric of the ledger against its bounds. */
#include "runner/base/text.h"
#include "runner/monitors/verdict/judge.h"
#include "runner/monitors/verdict/judges/window.h"

#include <math.h>

/* A subject that the expectation names, during the expectation's phase. */
typedef struct {
    const Subject *subject;
    guint64 last_us; /* by the scenario's clock, so that a window spans what is left out */
    Window window;
} SubjectTrack;

typedef struct {
    Judge judge;
    guint stretch;        /* the scenario's */
    const Metric *metric; /* NULL until it is declared */
    char *refusal;        /* why a metric that was declared late does not suit */
    GPtrArray *tracks;
    GHashTable *by_subject; /* to its SubjectTrack, or to NULL if it does not match */
} MetricJudge;

static void track_free(void *data)
{
    SubjectTrack *track = data;
    window_break(&track->window);
    g_free(track);
}

/* The mean of a longest wait is of no use to anyone. */
static Statistic statistic_of(const Expectation *expectation)
{
    gboolean longest =
        g_strv_contains(WORDS("wait.longest", "work.longest_gap"), expectation->name);
    gboolean unspecified = !expectation->window_us && !expectation->statistic_is_written;

    return longest && unspecified ? STATISTIC_PEAK : expectation->statistic;
}

/* Whether it judges short stretches of the run. For a count, their figure is a rate. */
static gboolean is_of_moments(const Expectation *expectation)
{
    Statistic statistic = statistic_of(expectation);
    return expectation->window_us || statistic == STATISTIC_PEAK || statistic == STATISTIC_LOWEST;
}

static FigureUnit unit_of(const Metric *metric, const Expectation *expectation)
{
    Statistic statistic = statistic_of(expectation);

    if (expectation->ratio_to)
        return FIGURE_RATIO;
    if (metric->kind == METRIC_SHARE)
        return statistic == STATISTIC_TOTAL ? FIGURE_US : FIGURE_SHARE;
    if (metric->kind == METRIC_HISTOGRAM)
        return statistic == STATISTIC_TOTAL ? FIGURE_NUMBER : FIGURE_US;
    if (metric->kind == METRIC_COUNT && is_of_moments(expectation))
        return FIGURE_NUMBER;
    return g_str_equal(metric->unit, "us") ? FIGURE_US : FIGURE_NUMBER;
}

static gboolean bind_metric(MetricJudge *self, const Metric *metric, GError **error)
{
    const Expectation *expectation = self->judge.expectation;
    Location location = expectation->location;
    Statistic statistic = expectation->statistic;

    self->metric = metric;
    self->judge.waits_for_stop = metric->kind == METRIC_REPORTED;
    if (metric->kind == METRIC_REPORTED &&
        (statistic != STATISTIC_VALUE || expectation->window_us || expectation->phase))
        return location_fail(location, error,
                             "%s is one figure for the whole run, so it takes no \"of\", "
                             "\"window\" or \"phase\"",
                             metric->name);
    if (metric->kind != METRIC_HISTOGRAM && statistic == STATISTIC_PERCENTILE)
        return location_fail(location, error, "%s is no histogram, so it has no percentiles",
                             metric->name);
    if (metric->kind == METRIC_HISTOGRAM &&
        (statistic == STATISTIC_LOWEST || expectation->window_us))
        return location_fail(location, error,
                             "%s is a histogram: judge a percentile, its peak or its total",
                             metric->name);
    if (metric->kind == METRIC_LEVEL && statistic == STATISTIC_TOTAL)
        return location_fail(location, error, "%s is a level, so it has no total", metric->name);
    Limits *limits = &self->judge.limits;
    if (!limits_init(limits, expectation, unit_of(metric, expectation), error))
        return FALSE;
    if (metric->kind == METRIC_COUNT && is_of_moments(expectation) && !expectation->ratio_to) {
        limits->min /= self->stretch;
        limits->max /= self->stretch;
    }
    return TRUE;
}

static gboolean metric_open(Judge *judge, const RunView *run, GError **error)
{
    MetricJudge *self = (MetricJudge *)judge;
    const char *name = judge->expectation->name;
    const GPtrArray *metrics = run->ledger->metrics;

    self->stretch = run->scenario->stretch;
    self->tracks = g_ptr_array_new_with_free_func(track_free);
    self->by_subject = g_hash_table_new(NULL, NULL);
    if (ledger_metric(run->ledger, name))
        return bind_metric(self, ledger_metric(run->ledger, name), error);
    /* Which functions a policy's globs match is known only once the guest has booted. */
    if (g_str_has_prefix(name, "trace.") && (run->scenario->trace || run->options->trace))
        return TRUE;

    g_autofree const char **names = g_new0(const char *, metrics->len + 1);
    for (guint i = 0; i < metrics->len; i++)
        names[i] = ((const Metric *)metrics->pdata[i])->name;
    return location_fail_unknown(judge->expectation->metric_location, "metric", name, names, error);
}

static void metric_close(Judge *judge)
{
    MetricJudge *self = (MetricJudge *)judge;

    g_ptr_array_unref(self->tracks);
    g_hash_table_unref(self->by_subject);
    g_free(self->refusal);
}

static void follow(MetricJudge *self, const Ledger *ledger, const Subject *subject)
{
    const Expectation *expectation = self->judge.expectation;
    SubjectTrack *track = NULL;

    if (subject &&
        !g_hash_table_lookup_extended(self->by_subject, subject, NULL, (void **)&track)) {
        if (!subject->path || cgroup_glob_matches(expectation->cgroup, subject->path) ||
            g_strcmp0(expectation->ratio_to, subject->path) == 0) {
            track = g_new0(SubjectTrack, 1);
            track->subject = subject;
            g_ptr_array_add(self->tracks, track);
        }
        g_hash_table_insert(self->by_subject, (void *)subject, track);
    }
    if (!track)
        return;

    const Series *series = self->metric ? ledger_series(subject, self->metric) : NULL;
    guint64 window_us = expectation->window_us;
    if (!window_us || !series || series->freeze != ledger->freeze)
        return;
    if (track->last_us + ledger->interval_us != ledger_scenario_us(ledger))
        window_break(&track->window);
    track->last_us = ledger_scenario_us(ledger);
    window_add(&track->window, window_us, ledger->interval_us, series->growth);
}

static void metric_fold(Judge *judge, const Observation *observed)
{
    MetricJudge *self = (MetricJudge *)judge;
    const Expectation *expectation = judge->expectation;
    const Ledger *ledger = observed->ledger;
    const Metric *late = self->metric ? NULL : ledger_metric(ledger, expectation->name);
    g_autoptr(GError) error = NULL;

    if (late && !bind_metric(self, late, &error))
        self->refusal = g_strdup(error->message);
    if (!expectation->cgroup) {
        follow(self, ledger, ledger->machine);
    } else if (cgroup_glob_is_plain(expectation->cgroup) && !expectation->ratio_to) {
        follow(self, ledger, ledger_find_path(ledger, expectation->cgroup));
    } else {
        for (guint i = 0; i < ledger->live->len; i++)
            follow(self, ledger, ledger->live->pdata[i]);
    }
}

/* With no `of`, every window must lie within the bounds, so the worse of the extremes counts. */
static double window_figure(const MetricJudge *self, const Window *window)
{
    double scale = self->metric->kind == METRIC_COUNT ? G_USEC_PER_SEC : 1;
    double highest = window->highest * scale, lowest = window->lowest * scale;
    const Limits *limits = &self->judge.limits;

    switch (self->judge.expectation->statistic) {
    case STATISTIC_PEAK:
        return highest;
    case STATISTIC_LOWEST:
        return lowest;
    default:
        return limits_margin(limits, lowest) < limits_margin(limits, highest) ? lowest : highest;
    }
}

static double summary_figure(const MetricJudge *self, const Summary *summary)
{
    const Expectation *expectation = self->judge.expectation;
    const Histogram *histogram = summary->histogram;

    if (self->metric->kind == METRIC_HISTOGRAM && !histogram)
        return expectation->statistic == STATISTIC_TOTAL ? 0 : NAN;
    switch (statistic_of(expectation)) {
    case STATISTIC_PEAK:
        return histogram ? histogram_percentile_us(histogram, 1) : summary->peak;
    case STATISTIC_LOWEST:
        return summary->lowest;
    case STATISTIC_TOTAL:
        return histogram ? (double)histogram_count(histogram) : summary->sum;
    case STATISTIC_PERCENTILE:
        return histogram_percentile_us(histogram, expectation->percentile);
    default:
        return summary_value(summary, self->metric);
    }
}

/* NaN, with @why, if there is none. */
static double figure_of(const MetricJudge *self, const Ledger *ledger, const SubjectTrack *track,
                        const char **why)
{
    const Expectation *expectation = self->judge.expectation;
    int phase = expectation->phase ? ledger_find_phase(ledger, expectation->phase) : WHOLE_RUN;
    const Series *series = ledger_series(track->subject, self->metric);
    const Summary *summary = series_summary(series, phase);

    if (!summary) {
        *why = series_absent_reason(ledger, series, phase);
        return NAN;
    }
    if (summary->gap && is_of_moments(expectation) && self->metric->kind != METRIC_HISTOGRAM) {
        *why = ledger->gap_reason;
        return NAN;
    }
    if (expectation->window_us) {
        *why = "it was never seen for a whole window";
        return track->window.filled ? window_figure(self, &track->window) : NAN;
    }
    *why = "its histogram is empty";
    return summary_figure(self, summary);
}

static void add_judgement(const Judge *judge, const Ledger *ledger, GPtrArray *judgements,
                          const char *cgroup, double value, const char *why)
{
    if (isnan(value) && why == ledger->gap_reason)
        judge_add_inconclusive(judge, judgements, cgroup, why);
    else
        judgements_add(judgements, judge->expectation, &judge->limits, cgroup, value,
                       isnan(value) ? why : NULL);
}

static void metric_conclude(const Judge *judge, const Ledger *ledger, GPtrArray *judgements)
{
    const MetricJudge *self = (const MetricJudge *)judge;
    const Expectation *expectation = judge->expectation;
    const char *why = !self->metric   ? "the run has no such metric"
                      : self->refusal ? self->refusal
                                      : self->metric->absent;
    double divisor = why ? NAN : 1;

    if (!why && expectation->ratio_to) {
        why = "the cgroup to divide by did not exist";
        divisor = NAN;
        /* Of a cgroup that was made more than once, the last. */
        for (guint i = 0; i < self->tracks->len; i++) {
            const SubjectTrack *track = self->tracks->pdata[i];
            if (g_strcmp0(track->subject->path, expectation->ratio_to) == 0)
                divisor = figure_of(self, ledger, track, &why);
        }
        if (divisor == 0) {
            why = "the figure to divide by is zero";
            divisor = NAN;
        }
    }
    for (guint i = 0; !isnan(divisor) && i < self->tracks->len; i++) {
        const SubjectTrack *track = self->tracks->pdata[i];
        const char *path = track->subject->path;
        if (expectation->ratio_to && g_str_equal(path, expectation->ratio_to))
            continue;
        double value = figure_of(self, ledger, track, &why) / divisor;
        add_judgement(judge, ledger, judgements, path, value, why);
    }
    if (judgements->len == 0)
        add_judgement(judge, ledger, judgements, expectation->cgroup, NAN,
                      isnan(divisor) ? why : "it matches no cgroup at that time");
}

const JudgeType metric_judge = {
    .size = sizeof(MetricJudge),
    .open = metric_open,
    .fold = metric_fold,
    .conclude = metric_conclude,
    .close = metric_close,
};
