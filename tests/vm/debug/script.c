/* `debug` and `inspect`, driven by -c and by standard input. */
#include "tests/vm/debug/converse.h"

static void write_scenario(void)
{
    test_write("crowd.yaml", "machine: {cpus: 2}\n"
                             "cgroups:\n"
                             "  web:\n"
                             "    set: {cpuset.cpus: 1}\n"
                             "    work: [{kind: spin, count: 3}]\n"
                             "  batch/idle: {}\n");
}

/* The replies, from @first on, to the commands of LOOKS. */
#define LOOKS                                                                                      \
    "print rq(1).curr->comm\n"                                                                     \
    "print cgroup(\"web\").psi->total\n"                                                           \
    "print task(1).pid\n"                                                                          \
    "print runqueues.cpu\n"                                                                        \
    "print system_state\n"                                                                         \
    "psi web\n"                                                                                    \
    "cgroups\n"

static void check_looks(JsonNode *replies, guint first)
{
    assert_contains(json_text(replies, "[%u] result value", first), "spin");
    assert_contains(json_text(replies, "[%u] result type", first + 1), "u64[");
    ck_assert_int_eq(json_number(replies, "[%u] result value", first + 2), 1);
    ck_assert_int_eq(json_number(replies, "[%u] result per_cpu[1] value", first + 3), 1);
    ck_assert_str_eq(json_text(replies, "[%u] result value", first + 4), "SYSTEM_RUNNING");
    ck_assert_str_eq(json_text(replies, "[%u] result[0] psi cpu.some stalled_cpus", first + 5),
                     "1");
    ck_assert_int_eq(json_number(replies, "[%u] result[path=.] tasks", first + 6), 3);
    ck_assert_int_eq(json_number(replies, "[%u] result[path=batch] tasks", first + 6), 0);
}

static void check_live_and_saved(const char *kernel)
{
    write_scenario();
    JsonNode *live =
        converse(test_format("debug crowd.yaml -k %s", kernel),
                 "until web cpu.some > 50%\n"
                 "step 300ms\n"
                 "set web cpu.weight 250\n"
                 "shell cat /sys/fs/cgroup/workload/web/cpu.weight\n"
                 "until (rq(1).curr->pid != 0) within 5s\n" LOOKS "snapshot 'a snap'\n",
                 0);
    assert_contains(json_text(live, "[0] result why"), "web cpu.some is");
    ck_assert(json_number(live, "[1] result t_us") >=
              json_number(live, "[0] result t_us") + 300000);
    ck_assert_str_eq(json_text(live, "[3] result"), "250\n");
    check_looks(live, 5);

    JsonNode *saved =
        converse("inspect 'a snap'",
                 "\xef\xbb\xbf# a comment\r\n\r\n" LOOKS
                 "rq\r\ntasks\ntask 1\nstack 1\ndmesg\nwhy\nstatus\nhelp\ntype struct rq\n",
                 0);
    check_looks(saved, 0);
    ck_assert(json_number(saved, "[5] result[0] psi cpu.some kernel_total_us") ==
              json_number(live, "[10] result[0] psi cpu.some kernel_total_us"));
    ck_assert(json_number(saved, "[13] result t_us") == json_number(live, "[4] result t_us"));
}

static void check_mistakes(void)
{
    Outcome *outcome = coldread("inspect", "a snap", "-c", "cgruops", "-c", "print *(int *)16",
                                "-c", "step", "-c", "task", "-c", "task 99999", "-c", "psi wbe",
                                "-c", "print linux_banner", "-c", "print init_task.sched_class");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "did you mean \"cgroups\"?");
    assert_contains(outcome->err, "0x10");
    assert_contains(outcome->err, "step needs a live guest");
    assert_contains(outcome->err, "usage: task PID");
    assert_contains(outcome->err, "99999");
    assert_contains(outcome->err, "did you mean \"web\"?");
    assert_contains(outcome->out, "\"Linux version ");
    assert_contains(outcome->out, "<idle_sched_class>");

    JsonNode *paths = converse("inspect 'a snap'",
                               "print &cgroup(\"..\") == &cgroup(\"/\")\n"
                               "print &cgroup(\"../workload/web\") == &cgroup(\"web\")\n"
                               "print &cgroup(\"../web\")\n",
                               1);
    ck_assert(json_number(paths, "[0] result value") == 1 &&
              json_number(paths, "[1] result value") == 1);
    assert_contains(json_text(paths, "[2] error"), "there is no cgroup");

    outcome = run_shell("printf 'q\\0u\\0' | \"$COLDREAD\" inspect 'a snap'");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "NUL byte");

    outcome = run_shell("head -c 3000000 'a snap' >cut; \"$COLDREAD\" inspect cut -c rq");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "cut");
}

TEST(a_snapshot_answers_as_the_live_guest_did)
{
    check_live_and_saved("default");
    check_mistakes();
}

SLOW_TEST_EACH(on_other_kernels, "debian:6.1", "debian:6.12", "debian:7.3", "small")
{
    check_live_and_saved(param);
}

/* The driver waits for each reply, so that it changes the file between two commands. */
TEST(reload_swaps_in_the_rebuilt_scheduler)
{
    write_scenario();
    test_write("drive",
               "say() { echo \"$1\"; read -r reply <&3; printf %s\\\\n \"$reply\" >>out; }\n"
               "exec 3<replies\n"
               "say 'shell cat /sys/kernel/sched_ext/root/ops'\n"
               "cp \"$1\" mine.bpf.o; say reload\n"
               "cp \"$2\" mine.bpf.o; say reload\n"
               "say 'shell cat /sys/kernel/sched_ext/root/ops'\n"
               "say 'step 200ms'; say dsq; say maps; say trace\n"
               "say 'until 10min within 100ms'\n");
    Outcome *outcome = run_shell(
        "mkfifo replies; cp '%s' mine.bpf.o; sh drive '%s' '%s' | \"$COLDREAD\" debug crowd.yaml "
        "--scheduler mine.bpf.o --trace wakeup-latency --json >replies",
        test_build_path("guest/schedulers/fifo.bpf.o"),
        test_build_path("tests/schedulers/unverifiable.bpf.o"),
        test_build_path("guest/schedulers/vtime.bpf.o"));
    assert_status(outcome, 1);
    JsonNode *replies = json_load_lines("out");
    assert_contains(json_text(replies, "[0] result"), "fifo");
    assert_contains(json_text(replies, "[1] error"), "verifier");
    ck_assert(json_number(replies, "[2] result took_us") > 0);
    assert_contains(json_text(replies, "[3] result"), "vtime");
    ck_assert(json_find(replies, "[5] result") && json_find(replies, "[6] result"));
    ck_assert(json_number(replies, "[7] result functions[0] calls") > 0);
    assert_contains(json_text(replies, "[8] error"), "did not happen within 100");
}

TEST(a_failing_run_stops_at_the_prompt)
{
    test_write("fails.yaml",
               "duration: 500ms\n"
               "cgroups: {web: {set: {cpuset.cpus: 0}, work: [{kind: spin, count: 3}]}}\n"
               "expect: [{cgroup: web, metric: cpu.some, max: 10%}]\n");
    Outcome *outcome = run_shell("printf 'status\\ntasks\\nprint 6 * 7 + rq(0).cpu\\nquit\\n' | "
                                 "\"$COLDREAD\" run fails.yaml --debug-on-failure -o results");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "frozen at the failure");
    assert_contains(outcome->out, "spin");
    assert_contains(outcome->out, ") 42\n");
}

SLOW_TEST(a_panicked_guest_can_still_be_looked_at)
{
    write_scenario();
    JsonNode *replies = converse("debug crowd.yaml",
                                 "shell (sleep 1; echo c >/proc/sysrq-trigger) >&- 2>&- &\n"
                                 "until 60s\nprint panic_cpu.counter >= 0\ncontinue\n",
                                 1);
    assert_contains(json_text(replies, "[1] error"), "the run has ended");
    ck_assert_int_eq(json_number(replies, "[2] result value"), 1);
    assert_contains(json_text(replies, "[3] error"), "the run has ended");
}
