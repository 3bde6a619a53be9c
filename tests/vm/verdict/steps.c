/* Each kind of step has its effect in the guest. Phases that are judged begin after the steps
 * before them are done, however long those take. */
#include "tests/support/process.h"

static char *command_output(const Outcome *outcome, guint index)
{
    return outcome_file(outcome, json_text(outcome->result, "commands[%u] stdout", index));
}

/* The seven steps at 1 s queue behind six spinners, and can take half a second on a busy host. */
TEST(work_starts_stops_moves_and_freezes)
{
    const Outcome *outcome = run_scenario(
        "machine: 2\n"
        "duration: 7500ms\n"
        "cgroups:\n"
        "  early: {work: [{kind: spin, name: first}]}\n"
        "  late: {work: [{kind: spin, name: second, start: false}]}\n"
        "  brief: {work: [{kind: spin, for: 300ms}]}\n"
        "  from: {work: [{kind: spin}]}\n"
        "  to:\n"
        "  named: {work: [{kind: spin, name: mover}]}\n"
        "  cold: {work: [{kind: spin}]}\n"
        "  doomed/child: {work: [{kind: spin}]}\n"
        "steps:\n"
        "  - {at: 1s, phase: changing, stop: first, start: second, freeze: cold, remove: doomed}\n"
        "  - {move: {from: from, to: to}, create: {new: {work: [{kind: spin}]}}}\n"
        "  - {move: {from: mover, to: to}}\n"
        "  - {at: 4s, phase: changed}\n"
        "  - {at: 6s, phase: thawed, thaw: cold, stop: [to, late, new]}\n"
        "expect:\n"
        "  - {cgroup: late, metric: cpu.usage, phase: start, max: 0}\n"
        "  - {cgroup: early, metric: cpu.usage, phase: start, min: 2%}\n"
        "  - {cgroup: early, metric: cpu.usage, phase: changed, max: 2%}\n"
        "  - {cgroup: brief, metric: cpu.usage, phase: changed, max: 2%}\n"
        "  - {cgroup: from, metric: cpu.usage, phase: changed, max: 2%}\n"
        "  - {cgroup: named, metric: cpu.usage, phase: changed, max: 2%}\n"
        "  - {cgroup: cold, metric: cpu.usage, phase: changed, max: 2%}\n"
        "  - {cgroup: late, metric: cpu.usage, phase: changed, min: 15%}\n"
        "  - {cgroup: to, metric: cpu.usage, phase: changed, min: 15%}\n"
        "  - {cgroup: new, metric: cpu.usage, phase: changed, min: 15%}\n"
        "  - {cgroup: cold, metric: cpu.usage, phase: thawed, min: 15%}\n"
        "  - {cgroup: to, metric: cpu.usage, phase: thawed, of: lowest, max: 0}\n");

    assert_verdict(outcome, "pass");
    ck_assert(json_truth(outcome->result, "cgroups[path=doomed/child] complete"));
    ck_assert(json_number(outcome->result, "cgroups[path=doomed/child] seen_us") < 4500000);
}

/* The commands start early, and no later step changes what they see, however slow they are. */
TEST(cpus_files_and_commands_follow_the_steps)
{
    test_write("data/greeting", "hello\n");
    const Outcome *outcome = run_scenario(
        "machine: 2\n"
        "duration: 6s\n"
        "sysctls: {kernel.sched_rr_timeslice_ms: 40}\n"
        "include: [{from: data, to: /data}]\n"
        "collect: [/tmp/log]\n"
        "cgroups:\n"
        "  a: {work: [{kind: bursty, name: worker}]}\n"
        "  b:\n"
        "steps:\n"
        "  - {offline: 1, online: 1, affinity: {worker: 0}, set: {b: {cpu.weight: 42}}}\n"
        "  - run: |\n"
        "      cd /sys/fs/cgroup/workload\n"
        "      dmesg | grep -c 'CPU 1 is now offline'\n"
        "      cat /sys/devices/system/cpu/online b/cpu.weight /proc/self/cgroup \\\n"
        "        /proc/sys/kernel/sched_rr_timeslice_ms /data/greeting\n"
        "      grep Cpus_allowed_list /proc/$(cat a/cgroup.procs)/status; exit $CODE\n"
        "    in: b\n"
        "    env: {CODE: 3}\n"
        "    status: 3\n"
        "  - {at: 2s, every: 300ms, repeat: 3, run: echo round >> /tmp/log, status: 0}\n"
        "  - {at: 3s, pause: 300ms, snapshot: middle}\n");

    assert_verdict(outcome, "pass");
    ck_assert_str_eq(command_output(outcome, 0),
                     "1\n0-1\n42\n0::/workload/b\n40\nhello\nCpus_allowed_list:\t0\n");
    ck_assert_str_eq(run_shell("find '%s/collected' -type f -exec cat {} +", outcome->folder)->out,
                     "round\nround\nround\n");
    assert_status(run_shell("test -s '%s/snapshots/middle.snapshot'", outcome->folder), 0);
}

TEST(a_value_that_the_kernel_rejects_names_the_file_and_the_error)
{
    const Outcome *outcome =
        run_scenario("cgroups: {a: }\nsteps: [{at: 200ms, set: {a: {cpu.weight: 99999}}}]\n"
                     "expect: [{cgroup: a, metric: cpu.usage, min: 50%}]");

    assert_verdict(outcome, "broken");
    assert_reason(outcome, "cpu.weight");
    assert_reason(outcome, "out of range");
    assert_contains(json_text(outcome->result, "expectations[0] reason"), "was not judged");
}

/* Left to run until the agent is thawed, each would use three quarters of a CPU. */
TEST(work_keeps_to_its_lifetime_while_the_agent_is_held_up)
{
    Outcome *run = run_scenario(
        "machine: 3\n"
        "duration: 3s\n"
        "cgroups:\n"
        "  worker: {work: {kind: spin, for: 800ms}}\n"
        "  command:\n"
        "    work: {run: 'trap \"echo bye; exit\" TERM; while :; do :; done', for: 800ms}\n"
        "  jailer:\n"
        "    work:\n"
        "      run: cd /sys/fs/cgroup; mkdir ice; echo 1 >ice/cgroup.procs;\n"
        "        echo 1 >ice/cgroup.freeze; sleep 2.2; echo 0 >ice/cgroup.freeze\n"
        "expect:\n"
        "- {cgroup: worker, metric: cpu.usage, min: 5%, max: 40%}\n"
        "- {cgroup: command, metric: cpu.usage, min: 5%, max: 40%}\n");
    assert_verdict(run, "pass");
    assert_contains(outcome_file(run, "output/1-sh.out"), "bye");
}

/* The write waits for a kernel thread, which the spinners starve until they are halted. */
SLOW_TEST_EACH(realtime_work_ends_while_it_holds_a_step_up, "kind: spin",
               "run: 'while :; do :; done'")
{
    Outcome *run = run_scenario(
        test_format("machine: cpuless-4\n"
                    "cgroups: {a: {work: {%s, policy: fifo, count: 2 per cpu, for: 500ms}}}\n"
                    "steps: {at: 200ms, set: {a: {cpuset.mems: 0}}}\n",
                    param),
        "-k", "debian:6.18", "--scheduler", "vtime");
    assert_lacks(outcome_causes(run), "guest-hung");
    if (g_str_has_prefix(param, "kind:"))
        ck_assert(json_truth(run->result, "workers[0] ended"));
    assert_between(json_number(run->result, "steps[0] done_us"), 200000, 1500000);
}
