#include "tests/support/process.h"

#define ROUNDS 5

static const char scenario[] = "cgroups: {web: {work: [{kind: spin, count: 2}]}}\n";

SLOW_TEST(reload_takes_under_3_seconds)
{
    test_write("busy.yaml", scenario);
    assert_status(run_shell("for i in $(seq %d); do echo reload; echo step; done | "
                            "\"$COLDREAD\" debug busy.yaml --scheduler vtime --json >out",
                            ROUNDS),
                  0);
    JsonNode *replies = json_load_lines("out");
    double slowest_s = 0;
    for (guint round = 0; round < ROUNDS; round++)
        slowest_s = MAX(slowest_s, json_number(replies, "[%u] result took_us", round * 2) / 1e6);
    test_report("slowest of %d reloads, the scheduler's own load included: %.2f s", ROUNDS,
                slowest_s);
    assert_between(slowest_s, 0, 3);
}

SLOW_TEST(a_snapshot_opens_in_under_a_second)
{
    test_write("busy.yaml", scenario);
    assert_status(coldread("debug", "busy.yaml", "-c", "step 1s", "-c", "snapshot saved"), 0);
    double slowest_s = 0;
    for (guint round = 0; round < ROUNDS; round++) {
        gint64 start_us = g_get_monotonic_time();
        assert_status(coldread("inspect", "saved", "-c", "why"), 0);
        slowest_s = MAX(slowest_s, (g_get_monotonic_time() - start_us) / 1e6);
    }
    test_report("slowest of %d runs of inspect -c why: %.2f s", ROUNDS, slowest_s);
    assert_between(slowest_s, 0, 1);
}
