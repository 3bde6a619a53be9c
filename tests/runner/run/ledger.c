#include "runner/run/ledger/ledger.h"

#include "tests/support/test.h"

#include <math.h>

static void put_at(Ledger *ledger, guint64 now_ms, const Metric *metric, double value)
{
    ledger_begin_freeze(ledger, now_ms * 1000);
    ledger_put(ledger, ledger->machine, metric, value);
}

TEST(shares_count_from_the_baseline_and_split_by_phase)
{
    g_autoptr(Ledger) ledger = ledger_new();
    ledger->window_us = 100000;
    const Metric *metric = ledger_declare(ledger, "cpu.usage", METRIC_SHARE, "us", BETTER_NEITHER);
    put_at(ledger, 0, metric, 7000);
    put_at(ledger, 100, metric, 17000);
    ledger_enter_phase(ledger, "busy");
    put_at(ledger, 101, metric, 18000);
    put_at(ledger, 200, metric, 67500);
    ledger_enter_phase(ledger, "start");
    put_at(ledger, 300, metric, 97500);

    const Series *series = ledger_series(ledger->machine, metric);
    ck_assert_double_eq(series_summary(series, WHOLE_RUN)->sum, 90500);
    ck_assert_double_eq_tol(summary_value(series_summary(series, 0), metric), 0.2, 1e-9);
    ck_assert_double_eq_tol(summary_value(series_summary(series, 1), metric), 0.505, 1e-9);
    /* The millisecond at 100% counts only as part of its window. */
    ck_assert_double_eq_tol(series_summary(series, WHOLE_RUN)->peak, 0.505, 1e-9);
    ck_assert_ptr_null(series_summary(series, 2));
}

TEST(a_level_is_averaged_over_time)
{
    g_autoptr(Ledger) ledger = ledger_new();
    const Metric *metric = ledger_declare(ledger, "length", METRIC_LEVEL, "", BETTER_LOWER);
    put_at(ledger, 0, metric, 100);
    put_at(ledger, 300, metric, 2);
    put_at(ledger, 400, metric, 6);
    const Summary *summary = series_summary(ledger_series(ledger->machine, metric), WHOLE_RUN);
    ck_assert(summary_value(summary, metric) == 3 && summary->peak == 6 && summary->lowest == 2);
}

TEST(every_duration_falls_in_the_bucket_that_spans_it)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int i = 0; i < 3000; i++) {
        guint64 ns = (guint64)exp2(g_rand_double_range(random, -1, 40.9));
        unsigned bucket = histogram_bucket(ns);
        ck_assert(histogram_bucket_start_ns(bucket) <= ns &&
                  ns < histogram_bucket_start_ns(bucket + 1));
    }
    ck_assert_uint_eq(histogram_bucket(G_MAXUINT64), HISTOGRAM_BUCKETS - 1);

    Histogram histogram = {0};
    ck_assert(isnan(histogram_percentile_us(&histogram, 0.5)));
    for (guint64 us = 1; us <= 1000; us++)
        histogram.counts[histogram_bucket(us * 1000)]++;
    assert_between(histogram_percentile_us(&histogram, 0.5), 495, 505);
}

TEST(a_trend_widens_to_hold_a_long_run)
{
    Trend trend = {0};
    for (guint64 ms = 0; ms < 3200; ms += 100)
        trend_add(&trend, 0, ms * 1000, (ms + 100) * 1000, ms < 1600 ? 1 : 0.25);
    double shares[TREND_CELLS];
    trend_shares(&trend, 3200000, shares);
    for (guint i = 0; i < TREND_CELLS; i++)
        ck_assert_double_eq_tol(shares[i], (i < TREND_CELLS / 2 ? 1 : 0.25), 1e-6);
}

/* The work runs for 10 ms in every 50, and all through one window. */
TEST_EACH(peaks_are_of_windows_however_often_the_guest_is_frozen, "10", "20", "100")
{
    g_autoptr(Ledger) ledger = ledger_new();
    ledger->window_us = 100000;
    const Metric *metric = ledger_declare(ledger, "cpu.usage", METRIC_SHARE, "us", BETTER_NEITHER);
    double used_us = 0;
    for (guint64 ms = 0; ms <= 500; ms += 10) {
        if (ms % g_ascii_strtoull(param, NULL, 10) == 0)
            put_at(ledger, ms, metric, used_us);
        used_us += ms / 100 == 2 ? 6000 : ms % 50 == 0 ? 10000 : 0;
    }
    const Summary *summary = series_summary(ledger_series(ledger->machine, metric), WHOLE_RUN);
    ck_assert_double_eq_tol(summary->peak, 0.6, 1e-9);
    ck_assert_double_eq_tol(summary->lowest, 0.2, 1e-9);
}

TEST(a_gap_takes_away_the_figures_over_it_and_no_others)
{
    g_autoptr(Ledger) ledger = ledger_new();
    ledger->window_us = ledger->planned_interval_us = 100000;
    const Metric *metric = ledger_declare(ledger, "cpu.usage", METRIC_SHARE, "us", BETTER_NEITHER);
    put_at(ledger, 0, metric, 0);
    put_at(ledger, 100, metric, 50000);
    ledger_enter_phase(ledger, "short");
    put_at(ledger, 2100, metric, 550000);
    ledger_enter_phase(ledger, "long");
    put_at(ledger, 6600, metric, 600000);

    const Series *series = ledger_series(ledger->machine, metric);
    ck_assert_double_eq(series_summary(series, 0)->peak, 0.5);
    ck_assert_double_eq(summary_value(series_summary(series, 1), metric), 0.25);
    ck_assert(isnan(series_summary(series, 1)->peak));
    ck_assert(!series_summary(series, 2) && !series_summary(series, WHOLE_RUN));
    assert_contains(series_absent_reason(ledger, series, WHOLE_RUN), "gap of 4.50 s");
}

TEST(a_total_that_missed_a_freeze_is_spread_over_both_intervals)
{
    g_autoptr(Ledger) ledger = ledger_new();
    const Metric *metric = ledger_declare(ledger, "cpu.usage", METRIC_SHARE, "us", BETTER_NEITHER);
    put_at(ledger, 0, metric, 0);
    ledger_begin_freeze(ledger, 100000);
    put_at(ledger, 200, metric, 100000);
    const Summary *summary = series_summary(ledger_series(ledger->machine, metric), WHOLE_RUN);
    ck_assert(summary_value(summary, metric) == 0.5 && summary->peak == 0.5);
}

static void put_wakeup(Ledger *ledger, guint64 now_ms, guint64 length_ms, gboolean finished)
{
    const Metric *metric = ledger_declare(ledger, "wakeup", METRIC_HISTOGRAM, "us", BETTER_LOWER);
    Histogram both[2] = {0};
    both[finished].counts[histogram_bucket(length_ms * 1000000)] = length_ms > 0;
    ledger_begin_freeze(ledger, now_ms * 1000);
    ledger_put_histogram(ledger, ledger->machine, metric, &both[TRUE]);
    ledger_put_unfinished(ledger, ledger->machine, metric, &both[FALSE]);
}

TEST(an_unfinished_duration_counts_once_in_the_run_and_once_in_each_phase)
{
    g_autoptr(Ledger) ledger = ledger_new();
    put_wakeup(ledger, 0, 0, FALSE);
    put_wakeup(ledger, 100, 90, FALSE);
    put_wakeup(ledger, 200, 190, FALSE);
    ledger_enter_phase(ledger, "later");
    put_wakeup(ledger, 300, 290, FALSE);
    put_wakeup(ledger, 1000, 900, TRUE);

    const Series *series = ledger_series(ledger->machine, ledger_metric(ledger, "wakeup"));
    for (int phase = WHOLE_RUN; phase <= 1; phase++) {
        const Histogram *histogram = series_summary(series, phase)->histogram;
        double expected_us = phase == 0 ? 190e3 : 900e3;
        ck_assert_uint_eq(histogram_count(histogram), 1);
        assert_between(histogram_percentile_us(histogram, 1), expected_us, expected_us * 1.3);
    }
}
