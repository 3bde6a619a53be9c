#include "tests/bench/run/figures.h"

#include <gio/gio.h>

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

/* Returns the host's time at which the reply came. */
static gint64 converse(GSubprocess *debugger, GDataInputStream *replies, const char *command)
{
    ck_assert(g_output_stream_printf(g_subprocess_get_stdin_pipe(debugger), NULL, NULL, NULL,
                                     "%s\n", command));
    g_autofree char *reply = g_data_input_stream_read_line(replies, NULL, NULL, NULL);
    assert_contains(reply ? reply : "", "\"frozen\"");
    return g_get_monotonic_time();
}

/* Running to a moment begins with the start of coldread, from a saved VM. */
static void time_both_ways(const char *moment, double *forward_s, double *back_s)
{
    gint64 start_us = g_get_monotonic_time();
    g_autoptr(GSubprocess) debugger =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE, NULL,
                         coldread_path(), "debug", "noisy-neighbour", "--seed=1", "--json", NULL);
    ck_assert(debugger);
    g_autoptr(GDataInputStream) replies =
        g_data_input_stream_new(g_subprocess_get_stdout_pipe(debugger));
    const char *go = test_format("goto %s", moment);
    *forward_s = (converse(debugger, replies, go) - start_us) / 1e6;
    start_us = converse(debugger, replies, "goto 3s");
    *back_s = (converse(debugger, replies, go) - start_us) / 1e6;
    g_output_stream_close(g_subprocess_get_stdin_pipe(debugger), NULL, NULL);
    ck_assert(g_subprocess_wait_check(debugger, NULL, NULL));
}

SLOW_TEST_EACH(going_back_takes_no_longer_than_running_there, "100ms", "1500ms", "2999ms")
{
    /* The first run may have to boot. */
    assert_status(coldread("debug", "noisy-neighbour", "--seed=1", "-c", "status"), 0);
    double forward_s[ROUNDS], back_s[ROUNDS];
    for (guint round = 0; round < ROUNDS; round++)
        time_both_ways(param, &forward_s[round], &back_s[round]);
    double forward = median(forward_s, ROUNDS), back = median(back_s, ROUNDS);
    test_report("running to %s: %.2f s; going back there from 3 s: %.2f s", param, forward, back);
    check_ratio("going back, to running there", back / forward, 0, 1);
}
