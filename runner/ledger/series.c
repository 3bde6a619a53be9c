#include "runner/ledger/series.h"

#include "runner/ledger/ledger.h"

#include <math.h>

void series_free(void *data)
{
    Series *series = data;
    if (!series)
        return;
    for (guint i = 0; i < series->phase_count; i++)
        g_free(series->phases[i].histogram);
    g_free(series->phases);
    g_free(series->whole.histogram);
    g_free(series->last_histogram);
    g_free(series);
}

const Series *ledger_series(const Subject *subject, const Metric *metric)
{
    return metric->index < subject->series->len ? subject->series->pdata[metric->index] : NULL;
}

static Series *open_series(Subject *subject, const Metric *metric)
{
    if (subject->series->len <= metric->index)
        g_ptr_array_set_size(subject->series, metric->index + 1);
    if (!subject->series->pdata[metric->index])
        subject->series->pdata[metric->index] = g_new0(Series, 1);
    return subject->series->pdata[metric->index];
}

static Summary *open_phase(Series *series, guint phase)
{
    if (series->phase_count <= phase) {
        series->phases = g_renew(Summary, series->phases, phase + 1);
        while (series->phase_count <= phase)
            series->phases[series->phase_count++] = (Summary){0};
    }
    return &series->phases[phase];
}

static void extend(Summary *summary, const Series *series, guint64 interval_us, gboolean telling)
{
    if (telling || !summary->has_extremes) {
        summary->peak = summary->has_extremes ? MAX(summary->peak, series->latest) : series->latest;
        summary->lowest =
            summary->has_extremes ? MIN(summary->lowest, series->latest) : series->latest;
        summary->has_extremes = telling;
    }
    summary->observed_us += interval_us;
    summary->sum += series->growth;
}

static Series *put(Ledger *ledger, Subject *subject, const Metric *metric, double value)
{
    Series *series = open_series(subject, metric);
    double interval_us = (double)ledger->interval_us;
    gboolean is_level = metric->kind == METRIC_LEVEL;
    series->freeze = ledger->freeze;
    if (ledger->freeze <= 1) {
        series->base = is_level ? 0 : value;
        series->value = series->latest = is_level ? value : 0;
        return series;
    }
    /* No time has passed: what has grown is left for the next interval. */
    if (ledger->interval_us == 0) {
        series->growth = 0;
        return series;
    }

    value -= series->base;
    series->growth = is_level ? value * interval_us : value - series->value;
    series->value = value;
    series->latest = is_level ? value : series->growth / interval_us;
    if (metric->kind == METRIC_COUNT || metric->kind == METRIC_HISTOGRAM)
        series->latest *= G_USEC_PER_SEC;
    gboolean telling = is_level || ledger->interval_us >= ledger->shortest_peak_us;
    extend(&series->whole, series, ledger->interval_us, telling);
    extend(open_phase(series, ledger->phase), series, ledger->interval_us, telling);
    return series;
}

void ledger_put(Ledger *ledger, Subject *subject, const Metric *metric, double value)
{
    put(ledger, subject, metric, value);
}

static void add_growth(Summary *summary, const Histogram *now, const Histogram *before)
{
    if (!summary->histogram)
        summary->histogram = g_new0(Histogram, 1);
    for (guint b = 0; b < HISTOGRAM_BUCKETS; b++) {
        if (now->counts[b] > before->counts[b])
            summary->histogram->counts[b] += now->counts[b] - before->counts[b];
    }
}

void ledger_put_histogram(Ledger *ledger, Subject *subject, const Metric *metric,
                          const Histogram *cumulative)
{
    Series *series = put(ledger, subject, metric, (double)histogram_count(cumulative));
    if (!series->last_histogram)
        series->last_histogram = g_new0(Histogram, 1);
    if (ledger->freeze > 1 && ledger->interval_us == 0)
        return;
    if (ledger->freeze > 1) {
        add_growth(&series->whole, cumulative, series->last_histogram);
        add_growth(open_phase(series, ledger->phase), cumulative, series->last_histogram);
    }
    *series->last_histogram = *cumulative;
}

void ledger_put_absent(Subject *subject, const Metric *metric, const char *reason)
{
    open_series(subject, metric)->absent = g_intern_string(reason);
}

const Summary *series_summary(const Series *series, int phase)
{
    if (!series || series->absent || phase >= (int)series->phase_count)
        return NULL;
    const Summary *summary = phase == WHOLE_RUN ? &series->whole : &series->phases[phase];
    return summary->observed_us ? summary : NULL;
}

double summary_value(const Summary *summary, const Metric *metric)
{
    if (metric->kind == METRIC_HISTOGRAM)
        return histogram_percentile_us(summary->histogram, 0.99);
    return metric->kind == METRIC_COUNT ? summary->sum
                                        : summary->sum / (double)summary->observed_us;
}

guint64 histogram_count(const Histogram *histogram)
{
    guint64 count = 0;
    for (guint b = 0; histogram && b < HISTOGRAM_BUCKETS; b++)
        count += histogram->counts[b];
    return count;
}

double histogram_percentile_us(const Histogram *histogram, double fraction)
{
    double rank = fraction * (double)histogram_count(histogram), below = 0;
    for (guint b = 0; histogram && b < HISTOGRAM_BUCKETS; b++) {
        double count = (double)histogram->counts[b];
        if (count > 0 && below + count >= rank) {
            double from_ns = (double)histogram_bucket_start_ns(b);
            double to_ns = (double)histogram_bucket_start_ns(b + 1);
            return (from_ns + (to_ns - from_ns) * (rank - below) / count) / 1000;
        }
        below += count;
    }
    return NAN;
}

WorstLeaf ledger_worst_leaf(const Ledger *ledger, const Metric *metric)
{
    WorstLeaf worst = {0};
    guint leaves = 0;
    for (guint i = 0; i < ledger->cgroups->len; i++) {
        const Subject *subject = ledger->cgroups->pdata[i];
        const Summary *summary = series_summary(ledger_series(subject, metric), WHOLE_RUN);
        if (!subject->leaf || !summary)
            continue;
        double value = summary_value(summary, metric);
        worst.mean += (value - worst.mean) / ++leaves;
        if (!worst.subject || value > worst.value) {
            worst.subject = subject;
            worst.value = value;
        }
    }
    return worst;
}
