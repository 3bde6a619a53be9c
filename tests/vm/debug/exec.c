#include "runner/base/text.h"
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

/* An impossible fan-out makes RCU warn as the kernel boots. The second run is a warm one. */
TEST(a_warning_at_boot_is_125_whatever_the_options)
{
    const char *arguments = "--append=rcutree.rcu_fanout_leaf=1 quiet loglevel=0";
    for (const char *const *option = WORDS("-q", "-q", "-p"); *option; option++) {
        Outcome *outcome = coldread("exec", arguments, *option, "--", "echo", "ran");
        assert_status(outcome, 125);
        ck_assert_str_eq(outcome->out, "ran\n");
        assert_contains(outcome->err, "unexpected warning on the console: WARNING: ");
        assert_contains(outcome->err, "kernel/rcu/tree.c");
        assert_lacks(outcome->err, "/run-");
        assert_status(coldread("exec", arguments, *option, "--allow=warning", "--", "exit 3"), 3);
    }
}

TEST(a_taint_flag_alone_is_a_fault)
{
    Outcome *outcome = coldread("exec", "--allow=oops", "--", "echo 640 >/proc/sys/kernel/tainted");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "unexpected warning in the taint flags: W");
    assert_lacks(outcome->err, "oops");
}

/* The first run is stopped while the guest fills its log, so that it cannot keep up. */
TEST(a_log_that_wraps_unread_is_125_and_one_that_is_followed_is_not)
{
    test_write("flood", "echo on >/proc/sys/kernel/printk_devkmsg; line=$(printf %0900d 0)\n"
                        "echo ready; for i in $(seq 1500); do echo \"<7>$line\"; done >/dev/kmsg\n"
                        "dmesg -n 8; echo flooded >/dev/kmsg\n");
    assert_status(coldread("exec", "--include", "flood", "--",
                           "sed 's/; done/; usleep 500; done/' flood | sh"),
                  0);
    Outcome *outcome = run_shell(
        "\"$COLDREAD\" exec --include flood -- 'sed \"s/ready;/ready; sleep 1;/\" flood | sh' >out "
        "&"
        "until grep -qs ready out; do sleep 0.02; done; kill -STOP $!\n"
        "console=$(find /proc/$!/fd -lname '*/console*' | head -n 1)\n"
        "timeout 60 sh -c \"until grep -q flooded $console; do sleep 0.1; done\"\n"
        "kill -CONT $!; wait $!");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "the kernel's log wrapped");
}

TEST(a_panic_is_named_without_a_console)
{
    Outcome *outcome =
        coldread("exec", "--append=8250.nr_uarts=0", "--cold", "--", "echo c >/proc/sysrq-trigger");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "the guest panicked: Kernel panic - not syncing: sysrq");
}

TEST(a_failed_command_is_a_failure_in_its_results)
{
    assert_status(coldread("exec", "-o", "out/false", "--", "exit 7"), 7);
    JsonNode *result = json_load("out/false/result.json");
    ck_assert_str_eq(json_text(result, "verdict"), "fail");
    ck_assert_str_eq(json_text(result, "reasons[0]"), "the command exited with status 7");
    ck_assert_ptr_null(json_find(result, "postmortem"));
    assert_status(coldread("report", "out"), 1);
    assert_contains(test_read("out/junit.xml"), "<failure");
}

/* The kernel prints its command line, which here looks like the registers that QEMU corrupts. */
SLOW_TEST(a_boot_that_an_old_qemu_crashes_is_tried_once_more)
{
    Outcome *outcome = coldread("exec", "--accel=tcg", "--append",
                                "loglevel=7 rdinit=/none RSP: 0 EFLAGS: 82bbd242", "--", "true");
    gboolean old = strstr(coldread("doctor")->out, "emulates cmpxchg16b wrongly") != NULL;
    g_auto(GStrv) boots = g_strsplit(outcome->err, "the boot never reached init", -1);

    assert_status(outcome, 125);
    ck_assert_uint_eq(g_strv_length(boots) - 1, old ? 2 : 1);
    ck_assert_int_eq(strstr(outcome->err, "booting once more") != NULL, old);
}
