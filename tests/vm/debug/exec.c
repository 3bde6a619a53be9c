#include "tests/support/process.h"

TEST(keeps_status_and_streams_apart)
{
    test_write("data/note", "included\n");
    Outcome *outcome = run_shell("\"$COLDREAD\" exec --include data -e 'WORDS=a b' -- sh -c "
                                 "'echo \"<2>noise\" >/dev/kmsg; cat - data/note; echo "
                                 "\"$WORDS|$1\"; echo err >&2; exit 42' "
                                 "name \"it's\" <&-");
    assert_status(outcome, 42);
    ck_assert_str_eq(outcome->out, "included\na b|it's\n");
    assert_contains(outcome->err, "err\n");
    assert_lacks(outcome->err, "noise");
}

TEST(carries_100_mb_through_a_pipe_whole)
{
    Outcome *outcome = run_shell("head -c 100000000 /dev/urandom >in && "
                                 "cat in | \"$COLDREAD\" exec -- cat | cmp - in");
    assert_status(outcome, 0);
}

TEST(reads_a_file_and_stops_when_its_reader_does)
{
    test_write("in", "from a file\n");
    Outcome *outcome =
        run_shell("{ \"$COLDREAD\" exec -- 'cat; yes' <in; echo \"status $?\" >&2; } | head -n 2");
    ck_assert_str_eq(outcome->out, "from a file\ny\n");
    assert_contains(outcome->err, "status 141");
}

/* The reader takes nothing until coldread has ended. */
TEST(times_out_even_behind_a_stuck_reader)
{
    Outcome *outcome = run_shell("mkfifo ended; { \"$COLDREAD\" exec --timeout 1s -- "
                                 "'cat; yes' </dev/null; echo $? >ended; } | cat ended");
    ck_assert_str_eq(outcome->out, "124\n");
    assert_contains(outcome->err, "timed out after 1");
}

TEST(a_panic_is_125_with_the_console)
{
    Outcome *outcome =
        coldread("exec", "--dmesg", "--", "echo asked for >/dev/kmsg; echo c >/proc/sysrq-trigger");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "Kernel panic");
    assert_contains(outcome->err, "last lines:");
    assert_contains(outcome->err, "asked for");
}

TEST(runs_in_a_cgroup_under_a_scheduler_and_prints_pressure)
{
    const char *script =
        "cat /proc/self/cgroup /sys/kernel/sched_ext/state; "
        "for i in 1 2 3; do timeout 1 sh -c 'while :; do :; done' & done; wait; exit 3";
    Outcome *outcome = coldread("exec", "--scheduler", "fifo", "--cgroup", "web/a", "--set",
                                "cpuset.cpus=0", "--pressure", "-o", "out", "--", script);
    assert_status(outcome, 3);
    ck_assert_str_eq(outcome->out, "0::/workload/web/a\nenabled\n");
    assert_contains(outcome->err, "cpu.some");
    JsonNode *result = json_load("out/result.json");
    ck_assert(json_number(result, "cgroups[path=web/a] psi cpu.some stall_us") > 500000);
}

SLOW_TEST(a_scheduler_that_is_ejected_is_125)
{
    Outcome *outcome =
        coldread("exec", "--scheduler", test_build_path("tests/schedulers/raises_error.bpf.o"),
                 "--", "while sleep 0.05; do :; done");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "SCX_EXIT_ERROR");
}

/* 6.1 has no deadline server that would let the agent in. */
SLOW_TEST(a_hang_is_125)
{
    Outcome *outcome =
        coldread("exec", "-k", "debian:6.1", "--cpus", "1", "--hang-timeout", "5s", "--", "chrt",
                 "-f", "99", "/bin/busybox", "sh", "-c",
                 "echo -1 >/proc/sys/kernel/sched_rt_runtime_us; while :; do :; done");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "stopped answering");
}
