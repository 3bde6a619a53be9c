#include "runner/run/ledger/write.h"

#include <math.h>

static const Metric *metric_at(const Ledger *ledger, guint index)
{
    return ledger->metrics->pdata[index];
}

/* NULL unless the subject has a figure. */
static const Series *present(const Subject *subject, const Metric *metric)
{
    const Series *series = ledger_series(subject, metric);
    return series && !series->absent && series->freeze ? series : NULL;
}

static void write_sample_figures(const Ledger *ledger, const Subject *subject, JsonOut *out)
{
    json_out_object(out, "stall_us");
    for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++) {
        const Series *series = present(subject, metric_at(ledger, m));
        json_out_number(out, psi_metric_name(m),
                        series && ledger->gap != GAP_LONG ? series->value : NAN);
    }
    json_out_end(out);

    json_out_object(out, "kernel_total_us");
    for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++) {
        gboolean known = present(subject, metric_at(ledger, m)) && subject->psi->kernel_is_fresh;
        json_out_number(out, psi_metric_name(m),
                        known ? (double)subject->psi->kernel[m].total_us : NAN);
    }
    json_out_end(out);

    json_out_object(out, "metrics");
    for (guint i = PSI_METRIC_COUNT; i < ledger->metrics->len; i++) {
        const Series *series = present(subject, metric_at(ledger, i));
        if (series && series->freeze == ledger->freeze)
            json_out_number(out, metric_at(ledger, i)->name, series->value);
    }
    json_out_end(out);
}

void ledger_write_sample(const Ledger *ledger, JsonOut *out)
{
    json_out_uint(out, "t_us", ledger->now_us);
    json_out_string(out, "phase", ((Phase *)ledger->phases->pdata[ledger->phase])->name);
    if (ledger->gap)
        json_out_uint(out, "gap_us", ledger->interval_us);
    if (ledger->left_out)
        json_out_bool(out, "left_out", TRUE);
    json_out_array(out, "cgroups");
    for (guint i = 0; i < ledger->live->len; i++) {
        const Subject *subject = ledger->live->pdata[i];
        json_out_object(out, NULL);
        json_out_string(out, "path", subject->path);
        json_out_uint(out, "serial", subject->serial);
        write_sample_figures(ledger, subject, out);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_object(out, "system");
    write_sample_figures(ledger, ledger->machine, out);
    json_out_end(out);
}

void histogram_write(const Histogram *histogram, JsonOut *out)
{
    json_out_uint(out, "count", histogram_count(histogram));
    json_out_number(out, "p50", histogram_percentile_us(histogram, 0.5));
    json_out_number(out, "p90", histogram_percentile_us(histogram, 0.9));
    json_out_number(out, "p99", histogram_percentile_us(histogram, 0.99));
    json_out_number(out, "max", histogram_percentile_us(histogram, 1));
}

static void write_buckets(const Histogram *histogram, JsonOut *out)
{
    json_out_array(out, "buckets");
    for (guint b = 0; histogram && b < HISTOGRAM_BUCKETS; b++) {
        if (!histogram->counts[b])
            continue;
        json_out_array(out, NULL);
        json_out_number(out, NULL, (double)histogram_bucket_start_ns(b) / 1000);
        json_out_number(out, NULL, (double)histogram_bucket_start_ns(b + 1) / 1000);
        json_out_uint(out, NULL, histogram->counts[b]);
        json_out_end(out);
    }
    json_out_end(out);
}

static void write_summary(const Summary *summary, const Metric *metric, gboolean whole,
                          JsonOut *out)
{
    if (metric->index < PSI_METRIC_COUNT) {
        json_out_number(out, "stall_us", summary->sum);
        json_out_number(out, "share", summary_value(summary, metric));
        json_out_number(out, "peak_share", summary->peak);
        return;
    }
    json_out_number(out, "value", summary_value(summary, metric));
    if (metric->kind == METRIC_REPORTED)
        return;
    if (metric->kind == METRIC_HISTOGRAM) {
        histogram_write(summary->histogram, out);
        if (whole)
            write_buckets(summary->histogram, out);
        return;
    }
    if (metric->kind != METRIC_LEVEL)
        json_out_number(out, "total", summary->sum);
    json_out_number(out, "peak", summary->peak);
}

static void write_pressure_details(const PsiFold *fold, PsiMetric metric, JsonOut *out)
{
    static const char *const names[][2] = {
        {"avg10", "avg10_max"}, {"avg60", "avg60_max"}, {"avg300", "avg300_max"}};
    const PsiFigures *kernel = &fold->kernel[metric];
    json_out_number(out, "kernel_total_us", fold->has_kernel ? (double)kernel->total_us : NAN);
    for (guint a = 0; a < PSI_AVERAGE_COUNT; a++) {
        json_out_number(out, names[a][0], fold->has_kernel ? kernel->average_percent[a] : NAN);
        json_out_number(out, names[a][1],
                        fold->has_kernel ? fold->average_max_percent[metric][a] : NAN);
    }
    json_out_array(out, "per_cpu_us");
    for (guint cpu = 0; cpu < fold->cpu_count; cpu++)
        json_out_number(out, NULL, floor(psi_fold_cpu_stall_ns(fold, cpu, metric) / 1000));
    json_out_end(out);
}

static void write_series(const Ledger *ledger, const Subject *subject, const Metric *metric,
                         JsonOut *out)
{
    const Series *series = ledger_series(subject, metric);
    if (!series_summary(series, WHOLE_RUN)) {
        if (series || metric->absent || metric->index < PSI_METRIC_COUNT)
            json_out_null(out, metric->name);
        return;
    }
    json_out_object(out, metric->name);
    write_summary(&series->whole, metric, TRUE, out);
    if (metric->index < PSI_METRIC_COUNT)
        write_pressure_details(subject->psi, metric->index, out);
    json_out_object(out, "phases");
    for (guint p = 0; p < ledger->phases->len; p++) {
        if (!series_summary(series, (int)p))
            continue;
        json_out_object(out, ((Phase *)ledger->phases->pdata[p])->name);
        write_summary(&series->phases[p], metric, FALSE, out);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_end(out);
}

static void write_subject(const Ledger *ledger, const Subject *subject, JsonOut *out)
{
    json_out_object(out, "psi");
    for (guint i = 0; i < PSI_METRIC_COUNT; i++)
        write_series(ledger, subject, metric_at(ledger, i), out);
    json_out_end(out);
    json_out_object(out, "metrics");
    for (guint i = PSI_METRIC_COUNT; i < ledger->metrics->len; i++)
        write_series(ledger, subject, metric_at(ledger, i), out);
    json_out_end(out);
    json_out_object(out, "absent");
    for (guint i = 0; i < ledger->metrics->len; i++) {
        const Series *series = ledger_series(subject, metric_at(ledger, i));
        if (series && !series_summary(series, WHOLE_RUN))
            json_out_string(out, metric_at(ledger, i)->name,
                            series_absent_reason(ledger, series, WHOLE_RUN));
    }
    json_out_end(out);
}

static void write_metric_info(const Ledger *ledger, JsonOut *out)
{
    static const char *const kinds[] = {"share", "count", "level", "histogram", "reported"};
    static const char *const betters[] = {"neither", "lower", "higher"};
    json_out_object(out, "metric_info");
    for (guint i = 0; i < ledger->metrics->len; i++) {
        const Metric *metric = metric_at(ledger, i);
        json_out_object(out, metric->name);
        json_out_string(out, "kind", kinds[metric->kind]);
        json_out_string(out, "unit", metric->unit);
        json_out_string(out, "better", betters[metric->better]);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_object(out, "absent");
    for (guint i = 0; i < ledger->metrics->len; i++) {
        if (metric_at(ledger, i)->absent)
            json_out_string(out, metric_at(ledger, i)->name, metric_at(ledger, i)->absent);
    }
    json_out_end(out);
}

static void write_worst(const Ledger *ledger, JsonOut *out)
{
    json_out_object(out, "worst");
    for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++) {
        WorstLeaf worst = ledger_worst_leaf(ledger, metric_at(ledger, m));
        if (!worst.subject) {
            json_out_null(out, psi_metric_name(m));
            continue;
        }
        json_out_object(out, psi_metric_name(m));
        json_out_string(out, "path", worst.subject->path);
        json_out_number(out, "share", worst.value);
        json_out_number(out, "mean_share", worst.mean);
        json_out_number(out, "above_mean", worst.value - worst.mean);
        json_out_end(out);
    }
    json_out_end(out);
}

void ledger_write_result(const Ledger *ledger, JsonOut *out)
{
    json_out_uint(out, "left_out_us", ledger->left_out_us);
    write_metric_info(ledger, out);
    write_worst(ledger, out);
    json_out_object(out, "system");
    write_subject(ledger, ledger->machine, out);
    json_out_end(out);
    json_out_array(out, "cgroups");
    for (guint i = 0; i < ledger->cgroups->len; i++) {
        const Subject *subject = ledger->cgroups->pdata[i];
        json_out_object(out, NULL);
        json_out_string(out, "path", subject->path);
        json_out_uint(out, "serial", subject->serial);
        json_out_bool(out, "leaf", subject->leaf);
        json_out_bool(out, "complete", subject->complete);
        json_out_uint(out, "born_us", subject->born_us);
        json_out_uint(out, "seen_us", subject->seen_us);
        write_subject(ledger, subject, out);
        json_out_end(out);
    }
    json_out_end(out);
}
