/* Each kind of work does what its name says, by the kernel's own account. */
#include "tests/vm/agent/guest.h"

#define WORK AGENT_CGROUP_MOUNT "/work"

/* Shell commands, in which $pids are the workers and $pid is the first of them. */
#define VALUE(key, file) "awk '$1 == \"" key "\" { n += $NF } END { print n }' " file
#define SLEEPS VALUE("voluntary_ctxt_switches:", "$(printf '/proc/%s/status ' $pids)")
#define VARIETY(column)                                                                            \
    "cut -d ' ' -f " column " /proc/$pid/stat >>/tmp/$pid; sort -u /tmp/$pid | wc -l"

/* The probe prints a number, which starts from nothing with the worker and must reach @least. */
static const struct {
    const char *kind;
    guint tasks;
    const char *probe;
    double least;
} evidence[] = {
    {"spin", 1, VALUE("user_usec", WORK "/cpu.stat"), 100000},
    {"yield", 1, VALUE("system_usec", WORK "/cpu.stat"), 50000},
    {"bursty", 1, SLEEPS, 15},
    {"timer", 1, SLEEPS, 30},
    {"pipe-pingpong", 2, VALUE("wchar:", "/proc/$pid/io"), 30},
    {"futex-pingpong", 2, SLEEPS, 60},
    {"futex-fanout", 5, SLEEPS, 100},
    {"mutex", 4, SLEEPS, 60},
    {"wake-chain", 5, SLEEPS, 60},
    {"signal-pingpong", 2, SLEEPS, 60},
    {"epoll", 5, VALUE("rchar:", "/proc/$pid/io"), 120},
    {"inversion", 2, SLEEPS, 30},
    {"stop-continue", 1,
     VALUE("voluntary_ctxt_switches:", "/proc/$(echo \"$pids\" | grep -vx $pid)/status"), 10},
    {"fork", 1, "cut -d ' ' -f 11 /proc/$pid/stat", 200}, /* its children's page faults */
    {"affinity-churn", 1, VALUE("se.nr_migrations", "/proc/$pid/sched"), 20},
    {"nice-churn", 1, VARIETY("19"), 3},
    {"policy-churn", 1, VARIETY("41"), 3},
    {"cache", 1, VALUE("anon", WORK "/memory.stat"), 7 << 20},
    {"page-fault", 1, VALUE("pgfault", WORK "/memory.stat"), 3000},
    {"io", 1, VALUE("write_bytes:", "/proc/$pid/io"), 1 << 20},
    {"interrupts", 1, "grep -c timerfd_tmrproc /proc/timer_list", 50},
    {"cgroup-churn", 1,
     "stat -c %i " WORK "/churn-$pid >>/tmp/$pid 2>/dev/null; sort -u /tmp/$pid | wc -l", 3},
};

static void check_kind(Machine *machine, size_t row)
{
    g_autoptr(GError) error = NULL;
    const char *kind = evidence[row].kind;
    assert_done(agent_mkdir(machine_agent(machine), WORK, &error));
    Watched *work = guest_spawn(machine, (SpawnSpec){.kind = work_kind_find(kind), .cgroup = WORK});
    const GArray *tasks = agent_spawn_tasks(machine_agent(machine), work->id);
    ck_assert_uint_eq(tasks->len, evidence[row].tasks);
    guint pid = g_array_index(tasks, SpawnTask, 0).pid;
    assert_contains(
        test_keep(agent_read_text(machine_agent(machine), test_format("/proc/%u/comm", pid), NULL)),
        kind);

    double figure = 0;
    gint64 deadline_us = g_get_monotonic_time() + PATIENCE_US;
    while (figure < evidence[row].least && !work->ended && g_get_monotonic_time() < deadline_us)
        figure = g_ascii_strtod(
            guest_shell(machine, "sleep 0.1; pid=%u pids=$(cat " WORK "/cgroup.procs); %s", pid,
                        evidence[row].probe),
            NULL);
    ck_assert_msg(!work->ended, "%s ended: %s", kind, work->end.problem);
    ck_assert_msg(figure >= evidence[row].least, "%s reached only %g", kind, figure);
    assert_done(agent_kill_cgroup(machine_agent(machine), WORK, PATIENCE_US, &error));
    guest_shell(machine, "rmdir " WORK);
}

TEST(the_kernel_sees_each_kind_at_work)
{
    g_autoptr(Machine) machine = live_boot("default");
    guest_shell(machine, "echo +memory >" AGENT_CGROUP_MOUNT "/cgroup.subtree_control");
    for (size_t row = 0; row < G_N_ELEMENTS(evidence); row++)
        check_kind(machine, row);
}

#define worker_number(run, name, member)                                                           \
    json_number((run)->result, "workers[name=%s] %s", name, member)
#define cgroup_number(run, path, member)                                                           \
    json_number((run)->result, "cgroups[path=%s] %s", path, member)

TEST(memory_and_io_raise_their_own_pressure)
{
    Outcome *run =
        run_scenario("duration: 4s\n"
                     "cgroups:\n"
                     "  cached: {set: {memory.max: 8M}, work: [{kind: memory}]}\n"
                     "  swapped: {set: {memory.high: 8M}, work: [{kind: memory, swap: true}]}\n"
                     "  disk: {work: [{kind: io}]}\n"
                     "  quiet: {work: [{kind: timer}]}\n",
                     "--verify");
    assert_verdict(run, "pass");
    ck_assert(json_number(run->result, "verify compared") > 0);
    test_report("memory.some %.2f, with swap %.2f; io.some %.2f",
                cgroup_number(run, "cached", "psi memory.some share"),
                cgroup_number(run, "swapped", "psi memory.some share"),
                cgroup_number(run, "disk", "psi io.some share"));
    assert_between(cgroup_number(run, "cached", "psi memory.some share"), 0.02, 1);
    assert_between(cgroup_number(run, "swapped", "psi memory.some share"), 0.02, 1);
    assert_between(cgroup_number(run, "disk", "psi io.some share"), 0.05, 1);
    ck_assert(cgroup_number(run, "disk", "psi memory.some stall_us") == 0);
    ck_assert(cgroup_number(run, "quiet", "psi memory.some stall_us") == 0);
    ck_assert(cgroup_number(run, "quiet", "psi io.some stall_us") == 0);
}

/* The guest takes the pages that processes share through these functions, and locks them. */
TEST(workers_start_up_before_time_0)
{
    Outcome *run =
        run_scenario("duration: 500ms\n"
                     "machine: {cpus: 1}\n"
                     "cgroups:\n"
                     "  ready:\n"
                     "    work: [{kind: timer, count: 8}, {kind: bursty}, {kind: yield},\n"
                     "           {kind: pipe-pingpong}, {kind: futex-fanout, waiters: 70},\n"
                     "           {kind: mutex, count: 4}]\n"
                     "  late: {}\n"
                     "steps: [{at: 10ms, start: {late: [{kind: timer, policy: fifo}]}}]\n"
                     "trace:\n"
                     "  kprobes: [{call: filemap_map_pages, name: shared},\n"
                     "            {call: shmem_fault, name: shared},\n"
                     "            {call: special_mapping_fault, name: shared}]\n");
    assert_verdict(run, "pass");
    ck_assert(cgroup_number(run, "late", "metrics trace.shared.calls value") > 0);
    assert_between(cgroup_number(run, "ready", "metrics trace.shared.calls value"), 0, 0);
    assert_between(cgroup_number(run, "ready", "psi io.some stall_us"), 0, 0);
}

TEST(a_worker_that_cannot_start_up_does_not_hold_up_the_rest)
{
    Outcome *run = run_scenario("duration: 500ms\n"
                                "cgroups:\n"
                                "  frozen: {set: {cgroup.freeze: 1}, work: [{kind: spin}]}\n"
                                "  free: {work: [{kind: spin}]}\n");
    assert_verdict(run, "pass");
    ck_assert(cgroup_number(run, "frozen", "metrics work.iterations total") == 0);
    ck_assert(cgroup_number(run, "free", "metrics work.iterations total") > 0);
}

SLOW_TEST(interrupts_raise_irq_pressure_on_their_cpu)
{
    Outcome *run = run_scenario("duration: 4s\n"
                                "cgroups:\n"
                                "  source: {set: {cpuset.cpus: 1}, work: [{kind: interrupts}]}\n"
                                "  beside: {set: {cpuset.cpus: 1}, work: [{kind: spin}]}\n"
                                "  quiet: {set: {cpuset.cpus: 0}, work: [{kind: spin}]}\n"
                                "  its-rival: {set: {cpuset.cpus: 0}, work: [{kind: spin}]}\n",
                                "-k", "small", "--verify");
    assert_verdict(run, "pass");
    ck_assert(cgroup_number(run, "beside", "psi irq.full kernel_total_us") ==
              json_number(run->result, "verify guest[path=beside] total_us irq.full"));
    double quiet = cgroup_number(run, "quiet", "psi irq.full share");
    double beside = cgroup_number(run, "beside", "psi irq.full share");
    double source = cgroup_number(run, "source", "psi irq.full share");
    test_report("irq.full: source %.3f, beside it %.3f, on the quiet CPU %.3f", source, beside,
                quiet);
    assert_between(beside, 2 * quiet, 1);
    assert_between(source, 2 * quiet, 1);
}

#define SLEEPER_PERIOD_US 1.5e6

static void check_starved(Outcome *run)
{
    double duration_us = json_number(run->result, "duration_us");
    ck_assert(worker_number(run, "starved", "iterations") > 0);
    assert_between(worker_number(run, "starved", "open_gap_us"), duration_us / 4, duration_us);
    assert_between(cgroup_number(run, "starved", "metrics work.longest_gap peak"), duration_us / 4,
                   duration_us);
    /* Were its sleep counted, it would be a whole period. */
    assert_between(worker_number(run, "sleeper", "longest_gap_us"), 0, 0.95 * SLEEPER_PERIOD_US);
}

static void check_moved(Outcome *run)
{
    ck_assert_str_eq(json_text(run->result, "workers[name=mover] cgroup"), "group/to");
    ck_assert_uint_eq(json_length(run->result, "workers[name=mover] cpus"), 2);
    ck_assert(worker_number(run, "mover", "migrations") == 1);
    double before = cgroup_number(run, "group/from", "metrics work.iterations total");
    double after = cgroup_number(run, "group/to", "metrics work.iterations total");
    ck_assert(before > 0 && after > 0);
    ck_assert(before + after == worker_number(run, "mover", "iterations"));
    ck_assert(before + after == cgroup_number(run, "group", "metrics work.iterations total"));
}

TEST(workers_report_through_memory)
{
    Outcome *run = run_scenario(
        "duration: 4s\n"
        "cgroups:\n"
        "  starved: {work: [{kind: spin, name: starved, affinity: 0}]}\n"
        "  sleeper: {work: [{kind: timer, name: sleeper, period: 1500ms, affinity: 1}]}\n"
        "  group/from: {set: {cpuset.cpus: 0}, work: [{kind: spin, name: mover}]}\n"
        "  group/to: {set: {cpuset.cpus: 1}}\n"
        "  pair: {work: [{kind: futex-pingpong, name: pair, busy: 1ms, affinity: 0}]}\n"
        "steps:\n"
        "  - {at: 1s, freeze: starved, move: {from: mover, to: group/to}}\n");
    assert_verdict(run, "pass");
    check_starved(run);
    check_moved(run);
    double duration_us = json_number(run->result, "duration_us");
    assert_between(worker_number(run, "sleeper", "wakeup_us count"), 1,
                   duration_us / SLEEPER_PERIOD_US + 1);
    double turns = worker_number(run, "pair", "iterations");
    assert_between(worker_number(run, "pair", "wakeup_us count"), turns / 4, turns + 1);
    assert_between(worker_number(run, "pair", "cpu_time_us"), (turns - 1) * 1000, duration_us);
    assert_between(cgroup_number(run, "group/to", "metrics work.cpu_time total") /
                       cgroup_number(run, "group/to", "metrics cpu.usage total"),
                   0.8, 1.2);
}

TEST(policy_and_nice_take_effect)
{
    Outcome *run =
        run_until_commands_end("duration: 3s\n"
                               "machine: {cpus: 2}\n"
                               "cgroups:\n"
                               "  niced:\n"
                               "    work: [{kind: spin, name: plain, affinity: 0}, {kind: spin, "
                               "name: nice, nice: 10, affinity: 0}]\n"
                               "  classes:\n"
                               "    work:\n"
                               "      - {kind: timer, policy: batch, nice: -3, period: 50ms}\n"
                               "      - {kind: timer, policy: idle, period: 50ms}\n"
                               "      - {kind: timer, policy: fifo, priority: 7, period: 50ms}\n"
                               "      - {kind: timer, policy: rr, priority: 8, period: 50ms}\n"
                               "      - {kind: fork, policy: deadline, name: reserved}\n"
                               "      - run: \"for p in $(pidof timer fork); do cut -d ' ' -f "
                               "19,40,41 /proc/$p/stat; done; true\"\n"
                               "        affinity: 1\n");
    assert_verdict(run, "pass");
    char *classes = outcome_file(run, json_text(run->result, "commands[0] stdout"));
    static const char *const nice_priority_policy[] = {"-3 0 3\n", "0 0 5\n", "0 7 1\n", "0 8 2\n",
                                                       "0 0 6\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(nice_priority_policy); i++)
        assert_contains(classes, nice_priority_policy[i]);
    ck_assert(worker_number(run, "reserved", "iterations") > 0);
    assert_between(worker_number(run, "plain", "cpu_time_us") /
                       worker_number(run, "nice", "cpu_time_us"),
                   3, 30);
    ck_assert_uint_eq(json_length(run->result, "workers[name=plain] cpus"), 1);
}

TEST(a_worker_that_cannot_work_says_why)
{
    /* The failure ends the run. */
    Outcome *run = run_scenario("duration: 2min\n"
                                "cgroups: {a: {work: [{kind: memory, size: 2G}]}}\n");
    assert_verdict(run, "broken");
    assert_reason(run, "exceeds the scratch disk");
}

SLOW_TEST_EACH(every_kind_makes_progress, "debian:6.1", "debian:7.3", "small")
{
    GString *scenario = test_keep(g_string_new("duration: 8s\nmachine: 4\ncgroups:\n"));
    for (const WorkKind *kind = work_kinds; kind->name; kind++)
        g_string_append_printf(scenario, "  %s: {set: {memory.max: 16M}, work: [{kind: %s}]}\n",
                               kind->name, kind->name);
    Outcome *run = run_scenario(scenario->str, "-k", param, "--verify");
    assert_verdict(run, "pass");
    for (guint i = 0; i < json_length(run->result, "workers"); i++)
        ck_assert_msg(json_number(run->result, "workers[%u] iterations", i) > 0, "%s did nothing",
                      json_text(run->result, "workers[%u] kind", i));
}

SLOW_TEST(workers_report_from_a_guest_whose_agent_is_wedged)
{
    Outcome *run =
        run_scenario("duration: 3s\n"
                     "machine: 1\n"
                     "stall_after: never\n"
                     "sysctls: {kernel.sched_rt_runtime_us: -1}\n"
                     "cgroups: {starved: {work: [{kind: spin, name: starved}]}, hog: {}}\n"
                     "steps: [{at: 500ms, start: {hog: [{kind: spin, name: hog, policy: fifo, "
                     "priority: 99}]}}]\n",
                     "-k", "debian:6.1");
    ck_assert(worker_number(run, "starved", "iterations") > 0);
    ck_assert_double_gt(worker_number(run, "starved", "open_gap_us"), 1e6);
    ck_assert_double_gt(worker_number(run, "hog", "cpu_time_us"), 1e6);
}

TEST(workers_can_be_named_threads_of_one_process)
{
    Outcome *run = run_scenario(
        "duration: until-done\n"
        "cgroups:\n"
        "  pool: {work: [{name: pool, kind: pipe-pingpong, count: 2, threads: true, comm: my pool, "
        "nice: 3, affinity: 1}]}\n"
        "  look:\n"
        "    work:\n"
        "      - name: look\n"
        "        run: sleep 1; for pid in $(cat /sys/fs/cgroup/workload/pool/cgroup.procs); do\n"
        "          for task in /proc/$pid/task/*; do echo $pid ${task##*/} $(cat $task/comm)\n"
        "          $(cut -d ' ' -f 20 $task/stat) $(grep Cpus_allowed_list $task/status); done; "
        "done\n");
    assert_verdict(run, "pass");
    ck_assert_uint_eq(json_length(run->result, "workers"), 4);
    const char *expected = "";
    for (guint i = 0; i < 4; i++) {
        ck_assert(json_number(run->result, "workers[%u] iterations", i) > 0);
        expected = test_format("%s%.0f %.0f my pool 3 Cpus_allowed_list: 1\n", expected,
                               json_number(run->result, "workers[0] pid"),
                               json_number(run->result, "workers[%u] tid", i));
    }
    ck_assert_str_eq(outcome_file(run, "output/1-look.out"), expected);
}

SLOW_TEST(every_kind_that_may_be_threads_works_as_threads)
{
    for (const WorkKind *kind = work_kinds; kind->name; kind++) {
        if (kind->needs_process)
            continue;
        assert_verdict(
            run_scenario(test_format("duration: 1s\n"
                                     "cgroups: {a: {work: [{kind: %s, count: 2, threads: true}]}}\n"
                                     "expect: [{cgroup: a, metric: work.iterations, min: 1}]\n",
                                     kind->name)),
            "pass");
    }
}

/* A priority below 0 in /proc is a real-time one. */
SLOW_TEST(the_holder_of_an_inheriting_lock_is_boosted)
{
    const char *scenario =
        "duration: until-done\n"
        "cgroups:\n"
        "  a: {work: [{kind: inversion, policy: fifo, hold: 50ms, affinity: 1, inherit: %s}]}\n"
        "  b: {work: [{name: look, run: \"holder=$(sort -n /sys/fs/cgroup/workload/a/cgroup.procs "
        "| tail -1); "
        "for i in $(seq 20); do sleep 0.02; cut -d ' ' -f 18 /proc/$holder/stat; done | tail -10 | "
        "sort -n | head -1\"}]}\n";
    for (const char *const *inherit = (const char *const[]){"true", "false", NULL}; *inherit;
         inherit++) {
        g_autoptr(GString) text = g_string_new(scenario);
        g_string_replace(text, "%s", *inherit, 1);
        Outcome *run = run_scenario(text->str);
        assert_verdict(run, "pass");
        ck_assert_str_eq(outcome_file(run, "output/1-look.out"),
                         **inherit == 't' ? "-2\n" : "30\n");
    }
}

/* A plain fork of the agent has over 40 KiB of each. The first figure leaves out the top table. */
TEST_EACH(a_worker_keeps_few_pages_of_its_own, "debian:6.1", "debian:6.18")
{
    Outcome *run = run_scenario(
        "duration: 1s\ncgroups: {a: {work: [{kind: timer, period: 1s, count: 600}]}}\n"
        "steps:\n  - at: 0s\n    run: cd /proc/$(sed -n 590p "
        "/sys/fs/cgroup/workload/a/cgroup.procs) "
        "&& awk '/^(VmPTE|Private_Dirty)/ { print $2 }' status smaps_rollup && cat cmdline\n",
        "-k", param);
    assert_verdict(run, "pass");
    g_auto(GStrv) lines =
        g_strsplit(outcome_file(run, json_text(run->result, "commands[-1] stdout")), "\n", -1);
    ck_assert_uint_eq(g_strv_length(lines), 3);
    ck_assert_str_eq(lines[0], "12");
    assert_between(g_ascii_strtod(lines[1], NULL), 4, 16);
    ck_assert_str_eq(lines[2], "/init");
}

/* The agent has none itself. */
TEST(commands_have_their_addresses_randomized)
{
    Outcome *run = coldread("exec", "--userland", "minimal", "--",
                            "for i in 1 2; do /bin/busybox grep -F '[stack]' /proc/self/maps; done "
                            "| uniq | wc -l; cat /proc/self/personality");
    assert_status(run, 0);
    ck_assert_str_eq(run->out, "2\n00000000\n");
}
