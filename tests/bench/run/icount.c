#include "tests/bench/run/figures.h"
#include "tests/support/host.h"

#include <gsl/gsl_statistics_double.h>

#define RUNS 10

static const char scenario[] =
    "machine: 1\ncgroups:\n"
    "  bursts: {work: [{kind: bursty, count: 2}]}\n"
    "  sleeper: {work: [{kind: timer}]}\n  crowd: {work: [{kind: spin}]}\n";

static const char *const figures[] = {"cgroups[path=bursts] psi cpu.some share",
                                      "cgroups[path=sleeper] psi cpu.some share",
                                      "cgroups[path=sleeper] metrics work.wakeup p99"};

/* Reports a figure's mean and its deviation, which it returns. */
static double spread(const char *how, JsonNode *const *results, const char *path)
{
    double values[RUNS];
    for (guint i = 0; i < RUNS; i++)
        values[i] = json_number(results[i], "%s", path);
    double deviation = gsl_stats_sd(values, 1, RUNS);
    test_report("  %s: mean %.4g, deviation %.3g", how, gsl_stats_mean(values, 1, RUNS), deviation);
    return deviation;
}

static JsonNode *run_with(const char *flag)
{
    Outcome *run = run_scenario(scenario, flag);
    assert_verdict(run, "pass");
    return run->result;
}

SLOW_TEST(spread_beside_a_cpu_hog)
{
    JsonNode *quiet[RUNS], *plain[RUNS], *counted[RUNS];
    /* The first run of each kind may have to boot. */
    run_with("--icount");
    run_with("--accel=tcg");
    /* What is left without a hog is the guest's own, and no clock can take it away. */
    for (guint i = 0; i < RUNS; i++)
        quiet[i] = run_with("--icount");
    test_start_hogs(2 * g_get_num_processors());
    for (guint i = 0; i < RUNS; i++) {
        plain[i] = run_with("--accel=tcg");
        counted[i] = run_with("--icount");
    }

    double ratios[G_N_ELEMENTS(figures)];
    for (guint f = 0; f < G_N_ELEMENTS(figures); f++) {
        test_report("%s", figures[f]);
        spread("icount, no hog", quiet, figures[f]);
        double with = spread("icount", counted, figures[f]);
        ratios[f] = with / spread("host time", plain, figures[f]);
        test_report("  ratio: %.3f", ratios[f]);
    }
    for (guint f = 0; f < G_N_ELEMENTS(figures); f++)
        assert_between(ratios[f], 0, 0.2);
}
