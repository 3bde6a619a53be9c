/* A scheduler's own state, in maps and arenas, and what the diagnosis makes of a failure. */
#include "tests/support/upstream.h"
#include "tests/vm/postmortem/stale_home.h"

SCX_TEST(a_stall_shows_the_stale_value_in_the_arena)
{
    Outcome *outcome = run_scenario(MOVED_SCENARIO "stall_after: 1s\n", "--duration", "3s",
                                    "--scheduler", test_scheduler("stale_home"), "-k", param);
    assert_cause(outcome, "stall", "a");
    JsonNode *task = json_find(json_parse(outcome_file(outcome, "postmortem.json")), "waiters[0]");
    int pid = (int)json_number(task, "pid");
    ck_assert_str_eq(json_text(task, "allowed"), "1");
    const char *text = outcome_file(outcome, "postmortem.txt");
    assert_contains(text, test_format("*state (struct task_state) = {pid = %d, home = 0, ", pid));
    assert_contains(text, "checks_home = false");
    assert_lacks(text, "may not run on its home CPU %d");

    const char *const same[] = {
        test_format("print map(\"task_refs\", %d).state->pid", pid),
        test_format("print states[task(%d).pid].pid", pid),
        test_format("print ((struct task_state *)((char *)states + %d * sizeof(fresh)))->pid", pid),
        test_format("map task_refs[%d].state->pid", pid),
    };
    for (guint i = 0; i < G_N_ELEMENTS(same); i++)
        ck_assert_int_eq(
            json_number(ask_snapshot(outcome, "postmortem.snapshot", same[i]), "value"), pid);
    JsonNode *entry =
        ask_snapshot(outcome, "postmortem.snapshot", test_format("map task_refs %d", pid));
    ck_assert_int_eq(json_number(entry, "pointees[0] value pid"), pid);
}

/* With fewer CPUs, the kernel's own work soon wakes the one that was not kicked. */
static const char sleeper[] = "duration: 3s\n"
                              "machine: 4\n"
                              "cgroups: {a: {work: [{kind: timer, period: 5ms}]}}\n"
                              "expect: [{check: no-starvation, max: 500ms}]\n";

SLOW_TEST_EACH(a_missed_kick_leaves_a_task_queued_for_an_idle_cpu, SCX_KERNELS)
{
    const char *scheduler = test_scheduler("misses_kick");
    Outcome *outcome = run_scenario(sleeper, "--scheduler", scheduler, "-k", param);
    assert_reason(outcome, "no-starvation");
    JsonNode *postmortem = json_parse(outcome_file(outcome, "postmortem.json"));
    ck_assert_str_eq(json_text(postmortem, "waiters[0] cgroup"), "a");
    assert_contains(json_text(postmortem, "waiters[0] sched_ext queue"), "queue 0x");
    assert_contains(json_text(postmortem, "diagnosis[0]"), " idle");

    assert_verdict(
        run_scenario(sleeper, "--scheduler", scheduler, "--scheduler-arg", "kicks=1", "-k", param),
        "pass");
}

/* A CPU cannot go offline while tasks are stranded on its runqueue. */
SLOW_TEST(a_stall_on_a_cpu_that_is_going_offline_says_so)
{
    Outcome *outcome = run_scenario("duration: 4s\n"
                                    "cgroups: {a: {work: [{kind: spin, count: 2, affinity: 1}]}}\n"
                                    "steps: [{at: 300ms, offline: 1}]\n",
                                    "--scheduler", test_scheduler("stale_home"), "--scheduler-arg",
                                    "common_home=1");
    assert_verdict(outcome, "fail");
    assert_contains(json_text(outcome->result, "postmortem diagnosis[0]"),
                    "; CPU 1 is going offline");
}

TEST(a_wrong_share_says_who_had_the_cpu)
{
    Outcome *outcome =
        run_scenario("duration: 1s\n"
                     "cgroups:\n"
                     "  meek: {set: {cpuset.cpus: 0, cpu.weight: 10}, work: [{kind: spin}]}\n"
                     "  rude: {set: {cpuset.cpus: 0}, work: [{kind: spin}]}\n"
                     "expect: [{cgroup: meek, metric: cpu.usage, min: 80%}]\n");
    assert_verdict(outcome, "fail");
    const char *line = json_text(outcome->result, "postmortem diagnosis[0]");
    assert_contains(line,
                    test_format("in the whole run, meek had %.2f of the 2 CPUs, while rude had ",
                                json_number(outcome->result, "expectations[0] value")));
    assert_between(g_ascii_strtod(strstr(line, "rude had ") + strlen("rude had "), NULL), 0.5,
                   1.01);
    ck_assert_str_eq(json_text(ask_snapshot(outcome, "postmortem.snapshot", "why"), "[0]"), line);
}

SLOW_TEST_EACH(expressions_know_modules, "debian:6.1", "default", "debian:7.3")
{
    Outcome *outcome = coldread(
        "debug", test_write("loop.yaml", "modules: [loop]\ncgroups: {a: {}}\n"), "-k", param, "-c",
        "print ((struct loop_device *)((struct xa_node *)((char *)((struct idr)loop_index_idr)"
        ".idr_rt.xa_head - 2))->slots[3])->lo_number",
        "-c", "print loop_add", "-c", "print Lo_rundown");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "(int) 3\n");
    assert_contains(outcome->out, "<loop_add [loop]>");
    assert_contains(outcome->out, ") 2\n");
}

/* The last number that the scheduler printed after @label. */
static double last_printed(const Outcome *outcome, const char *label)
{
    const char *found = g_strrstr(outcome_file(outcome, "output/scheduler.out"), label);
    ck_assert_msg(found, "the scheduler never printed %s", label);
    return g_ascii_strtod(found + strlen(label), NULL);
}

static const char stopped_work[] = "duration: 5s\n"
                                   "cgroups: {a: {work: [{kind: spin, count: 3}]}}\n"
                                   "steps:\n"
                                   "  - {at: 2s, set: {a: {cgroup.freeze: 1}}}\n"
                                   "  - {at: 2500ms, snapshot: still}\n"
                                   "  - {at: 2600ms, stop: a}\n";

#define STILL "snapshots/still.snapshot"

/* The `task` of each of that scenario's three workers. */
static void read_workers(const Outcome *outcome, JsonNode *workers[3])
{
    JsonNode *tasks = ask_snapshot(outcome, STILL, "tasks");
    guint count = 0;
    for (guint i = 0; i < json_array_get_length(json_node_get_array(tasks)); i++) {
        if (g_str_equal(json_text(tasks, "[%u] cgroup", i), "a") && count < 3)
            workers[count++] = ask_snapshot(
                outcome, STILL, test_format("task %.0f", json_number(tasks, "[%u] pid", i)));
    }
    ck_assert_uint_eq(count, 3);
}

/* scx_sdt counts each task's enqueues in its arena, and adds them to the total that it prints when
 * the task exits. Its BTF lacks the struct, whose words are an id, the pid and that count. */
SLOW_TEST(the_arena_of_scx_sdt_agrees_with_its_output)
{
    Outcome *outcome = run_scenario(stopped_work, "-k", "debian:7.3", "--scheduler",
                                    test_example_scheduler("7.3", "scx_sdt"));
    assert_verdict(outcome, "pass");
    JsonNode *workers[3];
    read_workers(outcome, workers);
    double enqueues = json_number(ask_snapshot(outcome, STILL, "print stat_enqueue"), "value");
    for (guint i = 0; i < 3; i++) {
        JsonNode *words = json_find(workers[i], "storage[map=scx_task_map] pointees[0] begins");
        ck_assert_uint_eq((guint64)json_number(words, "[1]") >> 32, json_number(workers[i], "pid"));
        ck_assert_double_gt(json_number(words, "[2]"), 0);
        enqueues += json_number(words, "[2]");
    }
    /* Each is enqueued a few times more, to die. */
    double printed = last_printed(outcome, "enqueues=");
    test_report("%.0f enqueues in the arena, and %.0f printed after the exits", enqueues, printed);
    assert_between(printed, enqueues, enqueues + 15);
    ck_assert_double_eq(
        json_number(ask_snapshot(outcome, STILL, "print alloc_stats.chunk_allocs"), "value"),
        last_printed(outcome, "chunk allocs="));
}

SLOW_TEST(scx_qmap_has_its_variables_in_its_arena)
{
    Outcome *outcome =
        run_scenario(test_format("%sscheduler: {run: '%s', sample: [qa.nr_enqueued]}\n",
                                 stopped_work, test_example_scheduler("7.3", "scx_qmap")),
                     "-k", "debian:7.3");
    assert_verdict(outcome, "pass");
    JsonNode *workers[3];
    read_workers(outcome, workers);
    for (guint i = 0; i < 3; i++)
        ck_assert_double_eq(json_number(workers[i], "storage[0] pointees[path=taskc] value pid"),
                            json_number(workers[i], "pid"));
    ck_assert_int_eq(json_number(ask_snapshot(outcome, STILL, "print qa.fifos[3].idx"), "value"),
                     3);
    ck_assert_double_ge(json_number(outcome->result, "scheduler globals qa.nr_enqueued"),
                        json_number(ask_snapshot(outcome, STILL, "map qa.nr_enqueued"), "value"));
    assert_lacks(coldread("inspect", test_format("%s/" STILL, outcome->folder), "-c", "maps")->out,
                 "___fmt");
}

/* scx_simple counts in a per-CPU array, and prints the sums. */
SLOW_TEST(per_cpu_maps_and_event_counters_are_sampled)
{
    Outcome *outcome =
        run_scenario(test_format("%sscheduler: {run: '%s', sample: ['stats[1]', 'stats[2]', "
                                 "SCX_EV_BYPASS_ACTIVATE, SCX_EV_BYPASS_ACTIVAT]}\n",
                                 stopped_work, test_example_scheduler("7.3", "scx_simple")),
                     "-k", "debian:7.3", "--snapshot");
    assert_verdict(outcome, "pass");
    JsonNode *globals = json_find(outcome->result, "scheduler globals");
    double sampled = json_object_get_double_member(json_node_get_object(globals), "stats[1]");
    JsonNode *entry = ask_snapshot(outcome, "end.snapshot", "map stats 1");
    ck_assert_double_gt(MIN(json_number(entry, "values[0]"), json_number(entry, "values[1]")), 0);
    ck_assert_double_eq(sampled, json_number(entry, "values[0]") + json_number(entry, "values[1]"));
    assert_between(last_printed(outcome, "global="), sampled / 2, sampled + 100);
    ck_assert_double_eq(json_number(globals, "SCX_EV_BYPASS_ACTIVATE"),
                        json_number(outcome->result, "scheduler events SCX_EV_BYPASS_ACTIVATE"));
    ck_assert_double_gt(json_number(globals, "SCX_EV_BYPASS_ACTIVATE"), 0);
    assert_contains(outcome->out, "the array stats has the indexes 0 to 1, and no \"2\"");
    assert_contains(outcome->out, "did you mean \"SCX_EV_BYPASS_ACTIVATE\"?");
}
