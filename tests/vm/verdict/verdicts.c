/* What must fail does, and says why. */
#include "tests/support/process.h"

TEST(each_check_and_a_bound_fail_on_a_real_guest)
{
    /* The commands go behind the scenario's back: one evens out the weights, and one widens a
     * cpuset. CPU 2 is cut off from load balancing, so it idles beside the crowd. */
    const Outcome *outcome =
        run_scenario("machine: 3\n"
                     "kernel_args: isolcpus=2\n"
                     "duration: 4s\n"
                     "cgroups:\n"
                     "  light: {set: {cpuset.cpus: 0, cpu.weight: 100}, work: [{kind: spin}]}\n"
                     "  heavy: {set: {cpuset.cpus: 0, cpu.weight: 900}, work: [{kind: spin}]}\n"
                     "  runaway: {set: {cpuset.cpus: 0}, work: [{kind: bursty}]}\n"
                     "  crowd: {work: [{kind: spin, count: 3, affinity: 1}]}\n"
                     "steps:\n"
                     "  - run: cd /sys/fs/cgroup/workload; echo 100 >heavy/cpu.weight; echo 1 "
                     ">runaway/cpuset.cpus\n"
                     "  - {affinity: {crowd: 1-2}}\n"
                     "  - {at: 1s, phase: late}\n"
                     "expect:\n"
                     "  - {check: fairness}\n"
                     "  - {check: cpuset-isolation}\n"
                     "  - {check: no-idle-cpu}\n"
                     "  - {cgroup: crowd, metric: cpu.some, phase: late, max: 10%}\n"
                     "  - {cgroup: crowd, metric: irq.full, min: 0}\n"
                     "  - {cgroup: nobody*, metric: cpu.some, min: 0}\n"
                     "  - {metric: rq.length, of: peak, min: 2}\n");
    JsonNode *bound = json_find(outcome->result, "expectations[metric=cpu.some]");

    assert_verdict(outcome, "fail");
    assert_reason(outcome, "fairness of light");
    assert_reason(outcome, "in runaway ran on CPU 1, outside its cpuset of 0");
    assert_reason(outcome, "in crowd waited while CPU 2 was idle");
    assert_reason(outcome, "crowd cpu.some in phase late is ");
    assert_cause(outcome, "expectation-failed", "crowd cpu.some in phase late");
    assert_reason(outcome, "above the max of 10%");
    assert_reason(outcome, "CONFIG_IRQ_TIME_ACCOUNTING");
    assert_reason(outcome, "matches no cgroup");
    ck_assert_str_eq(json_text(bound, "text"), "crowd cpu.some in phase late at most 10%");
    ck_assert(!json_truth(bound, "held") && json_is_null(bound, "min"));
    assert_between(json_number(bound, "value"), 0.8, 1);
    ck_assert(json_truth(outcome->result, "expectations[metric=rq.length] held"));
}

/* On 6.1, which has no fair server to come to the victim's aid. */
TEST(starvation_fails_but_a_throttled_task_is_excused)
{
    const Outcome *outcome = run_scenario(
        "sysctls: {kernel.sched_rt_runtime_us: -1}\n"
        "cgroups:\n"
        "  victim: {work: [{kind: spin, affinity: 1}]}\n"
        "  bully: {work: [{kind: spin, affinity: 1, policy: fifo, name: bully, start: false}]}\n"
        "  limited: {set: {cpu.max: 1000 1000000, cpuset.cpus: 0}, work: [{kind: spin}]}\n"
        "steps: [{at: 300ms, start: bully}]\n"
        "expect:\n"
        "  - {check: no-starvation, cgroup: victim, max: 800ms}\n"
        "  - {check: no-starvation, cgroup: limited, max: 800ms}\n",
        "-k", "debian:6.1");

    assert_verdict(outcome, "fail");
    assert_reason(outcome, "(spin) in victim is starved; it may run on CPU 1");
    ck_assert(json_truth(outcome->result, "expectations[cgroup=limited] held"));
}

#define OOM                                                                                        \
    "duration: 5s\n"                                                                               \
    "cgroups: {a: {set: {memory.max: 4M}, work: [{run: tail /dev/zero, status: any}]}}\n"

TEST(an_oom_kill_fails_the_run_unless_it_is_expected)
{
    const Outcome *outcome = run_scenario(OOM "expect: [{console: warning}]");

    assert_verdict(outcome, "fail");
    assert_reason(outcome, "unexpected oom-kill on the console: Memory cgroup out of memory");
    assert_reason(outcome, "count of warning in the whole run is 0, below the min of 1");
    assert_verdict(run_scenario(OOM "expect: [{console: oom-kill}]"), "pass");
}

/* The line has the level of a real WARN, so this shows that the console lets those through. */
TEST(a_warning_fails_the_run)
{
    const Outcome *outcome = run_scenario(
        "duration: 5s\ncgroups:\n"
        "steps: [{run: 'echo \"<4>WARNING: CPU: 0 PID: 1 at a.c:1 f+0x1/0x2\" >/dev/kmsg'}]");

    assert_verdict(outcome, "fail");
    assert_reason(outcome, "unexpected warning on the console: WARNING: CPU: 0");
}

#define OOPS_WITH_FLAGS                                                                            \
    "duration: 5s\ncgroups:\nsteps:\n"                                                             \
    "- run: |\n"                                                                                   \
    "    echo '<4>RSP: 0018:ffffce094001bc90 EFLAGS: %s' >/dev/kmsg\n"                             \
    "    echo c >/proc/sysrq-trigger\n"

TEST(only_impossible_flags_under_an_old_qemu_excuse_a_crash)
{
    const Outcome *outcome =
        run_scenario(test_format(OOPS_WITH_FLAGS, "82bbd242"), "--accel", "tcg");
    gboolean old = strstr(coldread("doctor")->out, "emulates cmpxchg16b wrongly") != NULL;

    assert_verdict(outcome, old ? "broken" : "fail");
    ck_assert_int_eq(strstr(outcome_reasons(outcome), "QEMU corrupted") != NULL, old);
    assert_reason(outcome, "sysrq triggered crash");
    assert_verdict(run_scenario(test_format(OOPS_WITH_FLAGS, "003f7fd7"), "--accel", "tcg"),
                   "fail");
}

/* The write waits for a worker on each CPU, and a real-time spinner keeps that of CPU 1 from
 * running, once the kernel's fair server, if it has one, is switched off. */
SLOW_TEST_EACH(a_real_hung_task_fails_the_run, STOCK_KERNELS)
{
    const Outcome *outcome =
        run_scenario("duration: 12s\n"
                     "stall_after: never\n"
                     "sysctls: {kernel.sched_rt_runtime_us: -1, kernel.hung_task_timeout_secs: 1}\n"
                     "cgroups:\n"
                     "  bully: {work: [{kind: spin, affinity: 1, policy: fifo, for: 11s}]}\n"
                     "  victim:\n"
                     "    work:\n"
                     "      affinity: 0\n"
                     "      run: |\n"
                     "        mkdir /tmp/debug; mount -t debugfs none /tmp/debug\n"
                     "        echo 0 >/tmp/debug/sched/fair_server/cpu1/runtime\n"
                     "        echo 1 >/proc/sys/vm/stat_refresh\n",
                     "-k", param);

    assert_verdict(outcome, "fail");
    assert_reason(outcome, "unexpected hung-task on the console: INFO: task ");
}

TEST(what_is_required_and_lacking_skips_before_boot)
{
    const char *cases[][2] = {{"irq_pressure", "CONFIG_IRQ_TIME_ACCOUNTING"},
                              {"CONFIG_KASAN", "CONFIG_KASAN"},
                              {"CONFIG_SMP=n", "the kernel has CONFIG_SMP=y"},
                              {"{nodes: 2}", "requires 2 nodes"}};

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Outcome *outcome =
            run_scenario(test_format("requires: [psi, CONFIG_SMP=y, %s]\ncgroups:", cases[i][0]));
        assert_verdict(outcome, "skip");
        assert_reason(outcome, cases[i][1]);
        ck_assert(json_is_null(outcome->result, "boot_us"));
    }
}
