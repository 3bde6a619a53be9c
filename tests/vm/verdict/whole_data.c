/* Expectations are judged on whole data, and alike however often the guest is frozen. */
#include "tests/vm/core/background.h"

#include <signal.h>

static guint64 cpu_ticks(pid_t pid)
{
    g_auto(GStrv) fields =
        g_strsplit(strrchr(test_read(test_format("/proc/%d/stat", pid)), ')'), " ", 0);
    return g_ascii_strtoull(fields[12], NULL, 10);
}

/* A runner that is stopped within a freeze holds the guest's clock too, which makes no gap. */
static void stop_runner_between_freezes(const BackgroundRun *live)
{
    for (;; g_usleep(20000)) {
        kill(live->runner, SIGSTOP);
        g_usleep(200000);
        guint64 before = cpu_ticks(live->qemu);
        g_usleep(500000);
        if (cpu_ticks(live->qemu) > before + 1)
            return;
        kill(live->runner, SIGCONT);
    }
}

TEST(a_gap_in_the_samples_leaves_no_figure_and_no_verdict)
{
    BackgroundRun *live =
        background_start("duration: 4s\n"
                         "cgroups: {a: {set: {cpuset.cpus: 0}, work: [{kind: spin, count: 3}]}}\n"
                         "steps: [{at: 300ms, phase: later}]\n"
                         "expect:\n"
                         "  - {cgroup: a, metric: cpu.some, max: 50%}\n"
                         "  - {cgroup: a, metric: cpu.some, phase: start, min: 50%}\n",
                         8);
    stop_runner_between_freezes(live);
    g_usleep(3800000);
    kill(live->runner, SIGCONT);
    const Outcome *outcome = background_finish(live);

    assert_verdict(outcome, "broken");
    assert_reason(outcome, "a cpu.some cannot be judged: the host held the runner up");
    ck_assert(json_truth(outcome->result, "expectations[1] held"));
    ck_assert(json_is_null(outcome->result, "cgroups[path=a] psi cpu.some"));
    assert_contains(json_text(outcome->result, "cgroups[path=a] absent cpu.some"), "gap of");
    assert_contains(outcome_file(outcome, "samples.jsonl"), "\"gap_us\":");
}

TEST(an_open_wakeup_counts_and_throttling_includes_descendants)
{
    const Outcome *outcome = run_scenario(
        "duration: 2s\n"
        "sysctls: {kernel.sched_rt_runtime_us: -1}\n"
        "cgroups:\n"
        "  victim: {work: [{kind: timer, policy: fifo, priority: 1, affinity: 1}]}\n"
        "  hog:\n"
        "  tenant/job: {set: {cpu.max: 20000 100000}, work: [{kind: spin, affinity: 0}]}\n"
        "steps: [{at: 300ms, start: {hog: [{kind: spin, policy: fifo, priority: 50, affinity: "
        "1}]}}]\n"
        "expect:\n"
        "  - {cgroup: victim, metric: work.wakeup, of: peak, min: 1s}\n"
        "  - {cgroup: tenant/job, metric: cpu.throttled, min: 30%}\n"
        "  - {cgroup: tenant, metric: cpu.throttled, ratio_to: tenant/job, min: 1, max: 1}\n");

    assert_verdict(outcome, "pass");
    ck_assert_double_gt(json_number(outcome->result, "workers[kind=timer] wakeup_us max"), 1e6);
}

TEST(a_file_that_the_guest_cannot_read_is_no_difference)
{
    const Outcome *outcome =
        run_scenario("duration: 1500ms\ncgroups: {a: }\nsteps:\n"
                     "- {run: 'mount -t tmpfs none /sys/fs/cgroup/workload/a', status: 0}",
                     "--verify");

    assert_verdict(outcome, "pass");
    assert_contains(outcome->out, "left out /sys/fs/cgroup/workload/a/cpu.pressure");
    ck_assert_double_gt(json_number(outcome->result, "verify compared"), 0);
}

TEST(faults_count_whatever_the_console_shows)
{
    const char *scenario = "duration: 4s\nkernel_args: quiet loglevel=0 rcutree.rcu_fanout_leaf=1\n"
                           "cgroups: {a: {set: {memory.max: 4M}, work: [{run: dmesg -n 1; tail "
                           "/dev/zero, status: any}]}}";
    const Outcome *outcome = run_scenario(scenario);

    assert_verdict(outcome, "fail");
    assert_reason(outcome, "unexpected warning");
    assert_reason(outcome, "unexpected oom-kill");
    assert_lacks(outcome_file(outcome, "console.log"), "Killed process");

    outcome = run_scenario(scenario, "--duration", "1ms");
    ck_assert(json_truth(outcome->result, "warm"));
    assert_reason(outcome, "unexpected warning");
}

TEST(a_fault_as_the_work_is_stopped_counts_against_its_bound)
{
    const Outcome *outcome = run_scenario(
        "duration: 1500ms\ncgroups:\nsteps:\n"
        "- run: trap 'echo \"WARNING:\" \"CPU:\" 0 >/dev/kmsg' TERM; sleep 100 & wait\n"
        "expect: [{console: warning, max: 0}]");

    assert_verdict(outcome, "fail");
    assert_reason(outcome, "count of warning in the whole run is 1, above the max of 0");
}

/* The hopper changes CPU every 30 ms, so its figure depends on the window more than any other's. */
static const char hopping[] =
    "machine: 4\n"
    "cgroups:\n"
    "  quota: {set: {cpu.max: 20000 100000}, work: [{kind: spin}]}\n"
    "  bursts: {work: [{kind: bursty, count: 4, busy: 20ms, sleep: 60ms}]}\n"
    "  hopper: {work: [{kind: affinity-churn, busy: 30ms}]}\n"
    "  crowd: {work: [{kind: spin, affinity: 0, count: 3}]}\n";

static const Outcome *run_hopping(const char *freeze_every, const char *window,
                                  const char *duration, const char *flag)
{
    const Outcome *outcome = run_scenario(hopping, "--verify", "--freeze-every", freeze_every,
                                          "--psi-window", window, "--duration", duration, flag);
    assert_verdict(outcome, "pass");
    JsonNode *samples = outcome_samples(outcome);
    for (guint i = 1; i < json_length(samples, "%s", ""); i++)
        ck_assert_double_ge(
            json_number(samples, "[%u] cgroups[path=hopper] stall_us cpu.some", i),
            json_number(samples, "[%u] cgroups[path=hopper] stall_us cpu.some", i - 1));
    return outcome;
}

/* The hopper's waits are few and uneven, and a busy host lengthens them: two runs of 12 s can
 * differ by 15% with the same settings. Some 1,800 hops, in time that the host cannot take away, do
 * not. */
SLOW_TEST(shares_agree_however_often_the_guest_is_frozen)
{
    const char *const every[] = {"10ms", "100ms", "1s"};
    double lowest = 1, highest = 0;
    for (guint i = 0; i < G_N_ELEMENTS(every); i++) {
        JsonNode *result = run_hopping(every[i], "100ms", "100s", "--icount")->result;
        double share = json_number(result, "cgroups[path=hopper] psi cpu.some share");
        test_report("every %s: %.4f", every[i], share);
        lowest = MIN(lowest, share);
        highest = MAX(highest, share);
    }
    assert_between(highest / lowest, 1, 1.1);
}

SLOW_TEST_EACH(a_window_of_2_s_agrees_with_the_guests_file, "10ms", "100ms", "1s")
{
    JsonNode *result = run_hopping(param, "2s", "12s", NULL)->result;
    double folded_us = json_number(result, "cgroups[path=hopper] psi cpu.some stall_us");
    double printed_us = json_number(result, "verify guest[path=hopper] total_us cpu.some");
    test_report("folded %.0f us, printed %.0f us", folded_us, printed_us);
    assert_between(folded_us / printed_us, 0.9, 1.1);
}

TEST(a_window_shorter_than_freeze_every_adds_freezes_but_no_samples)
{
    const Outcome *outcome = run_scenario("duration: 2s\nfreeze_every: 1s\ncgroups:");

    ck_assert_uint_eq(json_length(outcome_samples(outcome), "%s", ""), 3);
    ck_assert_uint_eq(json_number(outcome->result, "freezes count"), 3);
    assert_between(json_number(outcome->result, "freezes unwritten"), 2, 18);
}

TEST(a_traced_call_that_never_returns_has_a_latency)
{
    const Outcome *outcome = run_scenario(
        "duration: 3s\n"
        "trace: {kprobes: [{call: sys_clock_nanosleep, return: true}, {call: sys_exit_group, "
        "return: true}]}\n"
        "cgroups: {a: {work: [{kind: timer, period: 1min}, {run: 'true'}]}}\n"
        "expect:\n"
        "  - {cgroup: a, metric: trace.sys_clock_nanosleep.latency, of: peak, min: 2s, max: 5s}\n"
        "  - {cgroup: a, metric: trace.sys_exit_group.calls, min: 1}\n"
        "  - {cgroup: a, metric: trace.sys_exit_group.latency, of: total, max: 0}\n");

    assert_verdict(outcome, "pass");
}
