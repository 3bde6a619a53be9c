/* A run passes only if its scenario ran as it was written. */
#include "tests/support/process.h"

TEST(a_written_status_must_be_seen)
{
    const Outcome *outcome =
        run_scenario("duration: 1500ms\n"
                     "cgroups:\n"
                     "  a:\n"
                     "    work:\n"
                     "      - {run: \"trap 'exit 0' TERM; sleep 101\", status: 0, for: 700ms}\n"
                     "      - {run: sleep 102, status: 0, name: halted}\n"
                     "      - {run: sleep 103, status: 0}\n"
                     "      - {run: sleep 104, status: 0, name: never, start: false}\n"
                     "      - {run: sleep 105}\n"
                     "      - {run: sleep 106, status: any}\n"
                     "  b: {work: [{run: sleep 107, status: 137}]}\n"
                     "steps: [{at: 0s, stop: halted, remove: b}]\n");

    assert_verdict(outcome, "fail");
    ck_assert_uint_eq(json_length(outcome->result, "reasons"), 5);
    assert_reason(outcome, "sleep 101` was stopped, so it never exited with status 0");
    assert_reason(outcome, "`sleep 102` was stopped");
    assert_reason(outcome, "`sleep 103` was still running at the end");
    assert_reason(outcome, "`sleep 104` was never started");
    assert_cause(outcome, "command-status-unseen", "sleep 104");
    assert_reason(outcome, "`sleep 107` was stopped");
    assert_contains(outcome->out, "stopped: `sleep 105` in a");
    assert_contains(outcome->out, "stopped: `sleep 106` in a");
}

TEST(a_worker_may_die_only_by_the_scenarios_doing)
{
    const Outcome *outcome = run_scenario(
        "duration: 4s\n"
        "cgroups:\n"
        "  crashed: {work: [{kind: timer, count: 2}]}\n"
        "  shot: {work: [{kind: timer}]}\n"
        "  culled: {work: [{kind: timer}]}\n"
        "  greedy: {set: {memory.max: 4M}, work: [{kind: cache, size: 64M}]}\n"
        "steps:\n"
        "  - set: {culled: {cgroup.kill: 1}}\n"
        "  - run: cd /sys/fs/cgroup/workload; kill -SEGV $(cat crashed/cgroup.procs);\n"
        "      kill -KILL $(cat shot/cgroup.procs)\n"
        "expect: [{console: oom-kill}]\n");

    assert_verdict(outcome, "fail");
    ck_assert_str_eq(outcome_reasons(outcome),
                     "a worker of timer in crashed was ended by signal 11 (SIGSEGV)\n"
                     "a worker of timer in shot was ended by signal 9 (SIGKILL)\n");
    ck_assert_uint_eq(json_length(outcome->result, "workers"), 5);
}

static JsonNode *step_of(const Outcome *outcome, const char *text)
{
    for (guint i = 0;; i++)
        if (g_str_has_prefix(json_text(outcome->result, "steps[%u] text", i), text))
            return json_find(outcome->result, "steps[%u]", i);
}

/* No host starts 500 processes in the 30 ms that they are given. */
TEST(a_slow_step_is_overtaken_and_breaks_the_run_if_it_comes_too_late)
{
    const Outcome *outcome =
        run_scenario("duration: 130ms\n"
                     "cgroups: {a: , b: }\n"
                     "steps:\n"
                     "  - {at: 100ms, start: {b: [{kind: timer, period: 1min, count: 500}]}}\n"
                     "  - {at: 110ms, set: {b: {cpu.weight: 5}}}\n"
                     "  - {at: 120ms, set: {a: {cpu.weight: 5}}}\n"
                     "expect: [{cgroup: a, metric: cpu.usage, min: 50%}]\n",
                     "--accel", "tcg");
    double started_us = json_number(step_of(outcome, "start"), "done_us");

    ck_assert_double_lt(json_number(step_of(outcome, "set a"), "done_us"), started_us);
    ck_assert_double_ge(json_number(step_of(outcome, "set b"), "t_us"), started_us);
    assert_verdict(outcome, "broken");
    assert_reason(outcome, "came too late");
    assert_contains(json_text(outcome->result, "expectations[0] reason"), "a step came too late");
}

/* The kernel takes a CPU offline through a thread on it, which the hog keeps from running. On 6.1,
 * which has no fair server to come to that thread's aid. */
TEST(a_step_that_the_kernel_holds_up_is_overtaken)
{
    const Outcome *outcome = run_scenario(
        "duration: 2s\n"
        "sysctls: {kernel.sched_rt_runtime_us: -1}\n"
        "cgroups: {a: , hog: {work: [{kind: spin, policy: fifo, affinity: 1, name: hog}]}}\n"
        "steps: [{at: 200ms, offline: 1}, {at: 1s, stop: hog}]\n",
        "-k", "debian:6.1");

    assert_verdict(outcome, "pass");
    ck_assert_double_gt(json_number(step_of(outcome, "take CPU 1"), "done_us"),
                        json_number(step_of(outcome, "stop"), "t_us"));
    assert_contains(outcome->out, "there was nothing to judge");
}

#define STRANDED                                                                                   \
    "duration: 1500ms\n"                                                                           \
    "cgroups: {pinned: {work: [{kind: spin, count: 2, affinity: 1}]}}\n"

TEST(a_stall_fails_the_run_unless_the_scenario_allows_it)
{
    const char *scheduler = test_build_path("tests/schedulers/strands_pinned.bpf.o");
    const Outcome *outcome = run_scenario(STRANDED "stall_after: 700ms", "--scheduler", scheduler);

    assert_verdict(outcome, "fail");
    assert_reason(outcome, "(spin) in pinned stalled: it has waited");
    assert_cause(outcome, "stall", "pinned");
    assert_contains(json_text(outcome->result, "postmortem trigger"), "has waited over 700");
    assert_verdict(run_scenario(STRANDED "stall_after: never", "--scheduler", scheduler), "pass");
}

TEST(a_wait_behind_the_scenarios_own_realtime_work_is_no_failure)
{
    const Outcome *outcome =
        run_scenario("duration: 1500ms\n"
                     "stall_after: 700ms\n"
                     "cgroups:\n"
                     "  victim: {work: [{kind: spin, policy: fifo, priority: 1, affinity: 1}]}\n"
                     "  hog: {work: [{kind: spin, policy: fifo, priority: 50, affinity: 1}]}\n"
                     "expect: [{cgroup: victim, metric: wait.longest, min: 1s}]\n");

    assert_verdict(outcome, "pass");
    assert_lacks(outcome->out, "nothing to judge");
}

TEST(a_check_that_could_not_have_failed_leaves_no_verdict)
{
    const Outcome *outcome = run_scenario("pinned-tasks", "--duration", "1s");

    assert_verdict(outcome, "broken");
    assert_reason(outcome, "no-starvation cannot be judged: it could not have failed in 1.00 s");
    assert_cause(outcome, "expectation-inconclusive", "no-starvation");
    ck_assert(!json_truth(outcome->result, "expectations[metric=no-starvation] held"));
}
