#include "runner/run/ledger/series.h"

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
    g_free(series->unfinished);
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

static void note_extreme(Summary *summary, double figure, gboolean telling)
{
    if (summary->gap || (summary->has_extremes && !telling))
        return;
    summary->peak = summary->has_extremes ? MAX(summary->peak, figure) : figure;
    summary->lowest = summary->has_extremes ? MIN(summary->lowest, figure) : figure;
    summary->has_extremes = telling;
}

/* A share, growth a second, or a mean level. */
static double rate_of(const Metric *metric, double growth, guint64 span_us)
{
    gboolean counts = metric->kind == METRIC_COUNT || metric->kind == METRIC_HISTOGRAM;
    return growth / (double)span_us * (counts ? G_USEC_PER_SEC : 1);
}

/* The end of a phase can cut a window too short to make a peak. */
void series_close_window(const Ledger *ledger, Series *series, const Metric *metric)
{
    if (series->window_us == 0)
        return;
    double figure = rate_of(metric, series->window_growth, series->window_us);
    gboolean telling = series->window_us >= ledger->window_us / 2;
    note_extreme(&series->whole, figure, telling);
    note_extreme(open_phase(series, ledger->phase), figure, telling);
    series->window_growth = 0;
    series->window_us = 0;
}

static void extend(Summary *summary, const Series *series, guint64 span_us, Gap gap)
{
    summary->observed_us += span_us;
    summary->sum += series->growth;
    summary->gap = MAX(summary->gap, gap);
    if (gap)
        summary->peak = summary->lowest = NAN;
}

void ledger_put(Ledger *ledger, Subject *subject, const Metric *metric, double value)
{
    Series *series = open_series(subject, metric);
    gboolean is_level = metric->kind == METRIC_LEVEL;
    /* A total that could not be read at some freezes has grown over all of them. */
    guint64 span_us =
        series->freeze && !is_level ? ledger->now_us - series->put_us : ledger->interval_us;
    series->freeze = ledger->freeze;
    series->put_us = ledger->now_us;
    if (ledger->freeze <= 1) {
        series->base = is_level ? 0 : value;
        series->value = series->latest = is_level ? value : 0;
        return;
    }
    /* No time has passed: what has grown is left for the next interval. */
    if (span_us == 0) {
        series->growth = 0;
        return;
    }

    value -= series->base;
    series->growth = is_level ? value * (double)span_us : value - series->value;
    series->value = value;
    series->latest = is_level ? value : rate_of(metric, series->growth, span_us);
    if (ledger->now_us - span_us < ledger->counts_from_us)
        return;
    Summary *phase = open_phase(series, ledger->phase);
    Gap gap = is_level && ledger->gap ? GAP_LONG : ledger->gap;
    extend(&series->whole, series, span_us, gap);
    extend(phase, series, span_us, gap);
    if (is_level) {
        note_extreme(&series->whole, value, TRUE);
        note_extreme(phase, value, TRUE);
        return;
    }
    series->window_growth += series->growth;
    series->window_us += span_us;
    if (ledger->window_ends)
        series_close_window(ledger, series, metric);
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

void ledger_put_unfinished(Ledger *ledger, Subject *subject, const Metric *metric,
                           const Histogram *unfinished)
{
    Series *series = open_series(subject, metric);
    guint phase = ledger->phase;
    if (ledger->left_out || phase >= series->phase_count || !series->phases[phase].histogram)
        return;
    Histogram *whole = series->whole.histogram, *current = series->phases[phase].histogram;
    for (guint b = 0; series->unfinished && b < HISTOGRAM_BUCKETS; b++) {
        whole->counts[b] -= series->unfinished->counts[b];
        if (series->unfinished_phase == phase)
            current->counts[b] -= series->unfinished->counts[b];
    }
    g_clear_pointer(&series->unfinished, g_free);
    if (histogram_count(unfinished) == 0)
        return;
    for (guint b = 0; b < HISTOGRAM_BUCKETS; b++) {
        whole->counts[b] += unfinished->counts[b];
        current->counts[b] += unfinished->counts[b];
    }
    series->unfinished = g_memdup2(unfinished, sizeof *unfinished);
    series->unfinished_phase = phase;
}

void ledger_put_histogram(Ledger *ledger, Subject *subject, const Metric *metric,
                          const Histogram *cumulative)
{
    ledger_put(ledger, subject, metric, (double)histogram_count(cumulative));
    Series *series = open_series(subject, metric);
    if (!series->last_histogram)
        series->last_histogram = g_new0(Histogram, 1);
    if (ledger->freeze > 1 && ledger->interval_us == 0)
        return;
    if (ledger->freeze > 1 && !ledger->left_out) {
        add_growth(&series->whole, cumulative, series->last_histogram);
        add_growth(open_phase(series, ledger->phase), cumulative, series->last_histogram);
    }
    *series->last_histogram = *cumulative;
}

void ledger_put_reported(Subject *subject, const Metric *metric, double value)
{
    /* As a level that held for one moment, whose mean is the figure. */
    open_series(subject, metric)->whole =
        (Summary){.observed_us = 1, .sum = value, .peak = value, .lowest = value};
}

void ledger_put_absent(Subject *subject, const Metric *metric, const char *reason)
{
    open_series(subject, metric)->absent = g_intern_string(reason);
}

static const Summary *find_summary(const Series *series, int phase)
{
    if (!series || phase >= (int)series->phase_count)
        return NULL;
    return phase == WHOLE_RUN ? &series->whole : &series->phases[phase];
}

const Summary *series_summary(const Series *series, int phase)
{
    const Summary *summary = find_summary(series, phase);
    return summary && !series->absent && summary->observed_us && summary->gap != GAP_LONG ? summary
                                                                                          : NULL;
}

const char *series_absent_reason(const Ledger *ledger, const Series *series, int phase)
{
    const Summary *summary = find_summary(series, phase);
    if (series && series->absent)
        return series->absent;
    if (summary && summary->gap)
        return ledger->gap_reason;
    return series && phase == WHOLE_RUN ? "no time passed while it was watched"
                                        : "nothing recorded that metric there";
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
