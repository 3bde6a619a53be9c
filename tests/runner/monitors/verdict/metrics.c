/* Bounds on metrics, over figures that are made up. */
#include "runner/monitors/verdict/judges/window.h"
#include "tests/runner/monitors/verdict/fake_run.h"

#include <math.h>

static FakeRun *expecting(const char *expectation)
{
    return fake_run_new(test_format(
        "cgroups: {a: , b: , quiet: }\nsteps: [{phase: late}, {phase: never}]\nexpect: [{%s}]",
        expectation));
}

/* For half a second a uses 20% of a CPU; then, in phase late, 100%, 100%, 60%, 20% and 20%. b uses
 * a steady 10%. Nothing is recorded for quiet. */
static FakeRun *judged(const char *expectation)
{
    static const double usage[] = {.2, .2, .2, .2, .2, 1, 1, .6, .2, .2};
    FakeRun *fake = expecting(expectation);

    for (guint i = 0; i < G_N_ELEMENTS(usage); i++) {
        if (i == 5)
            ledger_enter_phase(fake->ledger, "late");
        fake_grow(fake, "a", "cpu.usage", usage[i] * FAKE_INTERVAL_US);
        fake_grow(fake, "b", "cpu.usage", 0.1 * FAKE_INTERVAL_US);
        fake_grow(fake, NULL, "cpu.usage", 1.5 * FAKE_INTERVAL_US);
        fake_grow(fake, "a", "work.iterations", 7);
        fake_grow(fake, "b", "work.iterations", 0);
        fake_grow(fake, "a", "wait.longest", i == 3 ? 50000 : 0);
        fake_grow(fake, NULL, "scheduler.longest_queue", i == 3 ? 50 : 0);
        fake_freeze(fake);
    }
    return fake;
}

TEST(each_figure_is_judged)
{
    const struct {
        const char *text;
        double value;
        gboolean held;
    } cases[] = {
        {"cgroup: a, metric: cpu.usage, max: 41%", 0.4, TRUE},
        {"cgroup: a, metric: cpu.usage, phase: late, max: 0.4", 0.6, FALSE},
        {"cgroup: a, metric: cpu.usage, of: peak, max: 90%", 1, FALSE},
        {"cgroup: a, metric: cpu.usage, of: peak, phase: start, max: 90%", 0.2, TRUE},
        {"cgroup: a, metric: cpu.usage, of: lowest, min: 30%", 0.2, FALSE},
        {"cgroup: a, metric: cpu.usage, of: total, min: 300ms", 400000, TRUE},
        {"cgroup: a, metric: cpu.usage, window: 300ms, max: 80%", 2.6 / 3, FALSE},
        {"cgroup: a, metric: cpu.usage, window: 300ms, min: 30%", 0.2, FALSE},
        {"cgroup: a, metric: cpu.usage, window: 300ms, phase: late, min: 30%", 1.0 / 3, TRUE},
        {"cgroup: a, metric: cpu.usage, window: 200ms, of: peak, min: 95%", 1, TRUE},
        {"cgroup: a, metric: cpu.usage, ratio_to: b, min: 3, max: 5", 4, TRUE},
        {"cgroup: a, metric: cpu.usage, ratio_to: b, phase: start, min: 3", 2, FALSE},
        {"metric: cpu.usage, min: 140%", 1.5, TRUE},
        {"cgroup: a, metric: work.iterations, min: 70", 70, TRUE},
        {"cgroup: a, metric: work.iterations, window: 500ms, min: 71", 70, FALSE},
        {"cgroup: a, metric: wait.longest, max: 10ms", 50000, FALSE},
        {"cgroup: a, metric: wait.longest, of: value, max: 10ms", 5000, TRUE},
        {"metric: scheduler.longest_queue, max: 10", 5, TRUE},
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Judgement *judgement = fake_worst(judged(cases[i].text));
        ck_assert_msg(fabs(judgement->value - cases[i].value) < 1e-6 &&
                          judgement->held == cases[i].held,
                      "%s: %g", cases[i].text, judgement->value);
    }
}

TEST(a_failure_names_the_cgroup_the_phase_the_value_and_the_bound)
{
    const GPtrArray *judgements =
        fake_judgements(judged("cgroup: '?', metric: cpu.usage, phase: late, min: 25%"));

    ck_assert_uint_eq(judgements->len, 2);
    ck_assert_str_eq(((Judgement *)judgements->pdata[0])->reason,
                     "b cpu.usage in phase late is 10%, below the min of 25%");
    ck_assert(((Judgement *)judgements->pdata[1])->held);
}

TEST(what_cannot_be_judged_never_passes)
{
    const char *cases[][2] = {
        {"cgroup: x*, metric: cpu.usage", "matches no cgroup"},
        {"cgroup: '*', metric: cpu.usage", "quiet cpu.usage cannot be judged: nothing recorded"},
        {"cgroup: a, metric: cpu.usage, phase: never", "no time was spent in that phase"},
        {"cgroup: a, metric: cpu.usage, phase: late, window: 1s", "for a whole window"},
        {"cgroup: a, metric: work.iterations, ratio_to: b", "to divide by is zero"},
        {"cgroup: a, metric: cpu.usage, ratio_to: quiet", "nothing recorded"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Judgement *judgement = fake_worst(judged(test_format("%s, min: 0", cases[i][0])));
        ck_assert(!judgement->held && isnan(judgement->value));
        assert_contains(judgement->reason, cases[i][1]);
    }
}

TEST_EACH(an_absent_metric_fails_with_its_reason, "it was switched off", "the kernel lacks it")
{
    FakeRun *fake = judged("cgroup: a, metric: cpu.usage, max: 100%");

    for (guint i = 0; i < 5; i++) {
        fake_absent(fake, "a", "cpu.usage", "it was switched off");
        fake_freeze(fake);
    }
    if (g_str_equal(param, "the kernel lacks it"))
        metric_set_absent(ledger_metric(fake->ledger, "cpu.usage"), param);
    assert_contains(fake_worst(fake)->reason, param);
}

TEST(a_glob_passes_over_cgroups_that_were_gone_before_the_phase)
{
    FakeRun *fake = expecting("cgroup: '?', metric: cpu.usage, phase: late, min: 0");

    ledger_enter_phase(fake->ledger, "late");
    fake->gone = "b";
    fake_grow(fake, "a", "cpu.usage", 1);
    fake_freeze(fake);
    ck_assert_uint_eq(fake_judgements(fake)->len, 1);
    ck_assert(fake_worst(fake)->held);
}

TEST(histograms_are_judged_by_percentile)
{
    const struct {
        const char *text;
        gboolean held;
    } cases[] = {{"of: p50, max: 2ms", TRUE},     {"of: p95, max: 2ms", FALSE},
                 {"min: 50ms, max: 150ms", TRUE}, {"of: peak, max: 50ms", FALSE},
                 {"of: total, min: 100", TRUE},   {"of: total, min: 101", FALSE}};
    Histogram histogram = {0};

    histogram.counts[histogram_bucket(1000000)] = 90;
    histogram.counts[histogram_bucket(100000000)] = 10;
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        FakeRun *fake = expecting(test_format("metric: work.wakeup, %s", cases[i].text));
        fake_histogram(fake, "work.wakeup", &histogram);
        fake_freeze(fake);
        ck_assert_msg(fake_worst(fake)->held == cases[i].held, "%s", cases[i].text);
    }
}

TEST(bounds_must_suit_the_metric)
{
    const char *cases[][2] = {
        {"metric: cpu.soem, max: 1", "did you mean \"cpu.some\"?"},
        {"metric: cpu.some, max: 90", "a share such as 90%"},
        {"metric: cpu.some, max: 5ms", "a share such as 90%"},
        {"metric: cpu.some, min: 1ms, max: 90%", "a share such as 90%, found \"1ms\""},
        {"metric: wait.longest, max: 5", "a duration"},
        {"metric: work.iterations, min: 5%", "a number"},
        {"metric: cpu.some, of: p99, max: 5%", "no percentiles"},
        {"metric: work.wakeup, window: 1s, max: 5ms", "is a histogram"},
        {"check: no-starvation, max: 5%", "a duration"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(expecting(cases[i][0])->refusal, cases[i][1]);
}

TEST(windows_agree_with_a_plain_search_and_stay_small)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    guint64 intervals[2000];
    double growths[G_N_ELEMENTS(intervals)], highest = 0, lowest = INFINITY;
    Window window = {0};

    for (guint end = 0; end < G_N_ELEMENTS(intervals); end++) {
        intervals[end] = g_rand_int_range(random, 10, 200);
        growths[end] = g_rand_double(random) * (double)intervals[end];
        window_add(&window, 500, intervals[end], growths[end]);
        ck_assert_uint_le(window.slices.length, 50);

        double sum = 0, span = 0;
        for (guint i = end + 1; i-- > 0 && span < 500;) {
            sum += growths[i];
            span += (double)intervals[i];
        }
        highest = span >= 500 ? fmax(highest, sum / span) : highest;
        lowest = span >= 500 ? fmin(lowest, sum / span) : lowest;
    }
    window_break(&window);
    ck_assert_double_eq_tol(window.highest, highest, 1e-9);
    ck_assert_double_eq_tol(window.lowest, lowest, 1e-9);
}

/* a uses half of a CPU for 0.4 s, except for a time in the middle that is left out. */
TEST_EACH(time_that_is_left_out_is_in_no_figure, "min: 50%, max: 50%", "of: peak, max: 50%",
          "of: total, min: 200ms, max: 200ms", "window: 400ms, min: 50%, max: 50%")
{
    FakeRun *fake = expecting(test_format("cgroup: a, metric: cpu.usage, %s", param));
    for (guint i = 0; i < 7; i++) {
        fake->away = i >= 2 && i < 5;
        fake_grow(fake, "a", "cpu.usage", (fake->away ? 2 : 0.5) * FAKE_INTERVAL_US);
        fake_freeze(fake);
    }
    ck_assert_uint_eq(ledger_scenario_us(fake->ledger), 400000);
    ck_assert_uint_eq(ledger_due_us(fake->ledger, 1000000), 1300000);
    ck_assert_uint_eq(ledger_counted_wait_us(fake->ledger, 600000), 200000);
    ck_assert(fake_worst(fake)->held);
}

TEST(a_phase_that_is_wholly_left_out_does_not_pass)
{
    FakeRun *fake = expecting("cgroup: a, metric: cpu.usage, phase: late, max: 100%");
    fake_freeze(fake);
    ledger_enter_phase(fake->ledger, "late");
    fake->away = TRUE;
    fake_grow(fake, "a", "cpu.usage", 1);
    fake_freeze(fake);
    ck_assert(!fake_worst(fake)->held);
}
