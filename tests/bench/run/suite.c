/* What the shipped suite costs beyond the time for which its guests run. */
#include "tests/bench/run/figures.h"
#include "tests/support/upstream.h"

/* Sums up the runs that were not skipped. FALSE if one of them had to boot. */
static gboolean sum_up(double *guest_s, guint *runs)
{
    g_auto(GStrv) paths =
        g_strsplit(g_strchomp(run_shell("ls out/*/*/result.json")->out), "\n", -1);
    gboolean warm = TRUE;
    *guest_s = 0;
    *runs = 0;
    for (char **path = paths; *path; path++) {
        JsonNode *result = json_load(*path);
        warm &= json_is_null(result, "accel") || json_truth(result, "warm");
        if (g_str_equal(json_text(result, "verdict"), "skip"))
            continue;
        *guest_s += json_number(result, "duration_us") / 1e6;
        ++*runs;
    }
    return warm;
}

/* A first time saves the VMs that are missing. Verdicts are other tests' business. */
static void check_suite(const char *options, double bound)
{
    const char *command =
        test_format("\"$COLDREAD\" run all -j 1 -o out %s || [ $? = 1 ]", options);
    double guest_s, wall_s = seconds_for(command);
    guint runs;
    if (!sum_up(&guest_s, &runs)) {
        wall_s = seconds_for(command);
        ck_assert(sum_up(&guest_s, &runs));
    }
    test_report("%u runs took %.1f s, for %.1f s of guest time", runs, wall_s, guest_s);
    check_ratio("wall / guest time", wall_s / guest_s, 1, bound);
}

SLOW_TEST(on_the_kernels_scheduler)
{
    check_suite("-k default", 1.15);
}

SLOW_TEST(under_scx_simple)
{
    check_suite(test_format("-k debian:7.3 --exclude '*hotplug*' --scheduler '%s'",
                            test_example_scheduler("7.3", "scx_simple")),
                1.25);
}
