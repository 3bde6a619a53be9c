#include "tests/bench/run/figures.h"

#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#define RUNS 10

static const char scenario[] =
    "machine: 1\nduration: 1s\ncgroups:\n"
    "  bursts: {work: [{kind: bursty, count: 2}]}\n"
    "  sleeper: {work: [{kind: timer}]}\n  crowd: {work: [{kind: spin}]}\n";

static const char *const figures[] = {"cgroups[path=bursts] psi cpu.some share",
                                      "cgroups[path=sleeper] psi cpu.some share",
                                      "cgroups[path=sleeper] metrics work.wakeup p99"};

/* A neighbour that comes and goes, until the benchmark ends. */
static void start_hog(guint32 seed)
{
    if (fork() != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (GRand *random = g_rand_new_with_seed(seed);;
         g_usleep(g_rand_int_range(random, 0, 2000000))) {
        gint64 end_us = g_get_monotonic_time() + g_rand_int_range(random, 0, 3000000);
        while (g_get_monotonic_time() < end_us)
            ;
    }
}

static double deviation(JsonNode *const *results, const char *path)
{
    double sum = 0, squares = 0;
    for (guint i = 0; i < RUNS; i++) {
        double value = json_number(results[i], "%s", path);
        sum += value;
        squares += value * value;
    }
    return sqrt(MAX(squares - sum * sum / RUNS, 0) / (RUNS - 1));
}

SLOW_TEST(spread_beside_a_cpu_hog)
{
    for (guint i = 0; i < 2 * g_get_num_processors(); i++)
        start_hog(i);
    JsonNode *plain[RUNS], *counted[RUNS];
    for (guint i = 0; i < RUNS; i++) {
        plain[i] = run_scenario(scenario, "--accel", "tcg")->result;
        counted[i] = run_scenario(scenario, "--icount")->result;
    }
    double ratios[G_N_ELEMENTS(figures)];
    for (guint f = 0; f < G_N_ELEMENTS(figures); f++) {
        double with = deviation(counted, figures[f]), without = deviation(plain, figures[f]);
        test_report("%s: deviation %.4g with icount, %.4g without", figures[f], with, without);
        ratios[f] = with / without;
    }
    check_ratio("median of with / without", median(ratios, G_N_ELEMENTS(figures)), 0, 0.2);
}
