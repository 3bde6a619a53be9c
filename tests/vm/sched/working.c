/* The shipped schedulers, and what a scenario can do with them. */
#include "tests/vm/sched/kernels.h"

static const char weights[] =
    "machine: {cpus: 2}\n"
    "duration: 4s\n"
    "scheduler: {name: vtime, sample: [slice_us, enqueud]}\n"
    "cgroups:\n"
    "  light: {set: {cpuset.cpus: 1}, work: [{kind: spin, count: 3}]}\n"
    "  heavy: {set: {cpuset.cpus: 1, cpu.weight: 300}, work: [{kind: spin}]}\n"
    "  nice: {set: {cpuset.cpus: 0, cgroup.subtree_control: -cpu}}\n"
    "  nice/eager: {work: [{kind: spin}]}\n"
    "  nice/polite: {work: [{kind: spin, nice: 5}]}\n"
    "steps: [{at: 3s, snapshot: busy}]\n"
    "expect:\n"
    "  - {check: no-starvation}\n"
    "  - {cgroup: heavy, metric: cpu.usage, ratio_to: light, min: 2, max: 4.5}\n"
    "  - {cgroup: nice/eager, metric: cpu.usage, ratio_to: nice/polite, min: 2, max: 4.5}\n"
    "  - {metric: scheduler.kept, min: 1}\n";

static JsonNode *inspect(const Outcome *outcome, const char *command)
{
    const char *path = test_format("%s/snapshots/busy.snapshot", outcome->folder);
    Outcome *shown = coldread("inspect", path, "--json", "-c", command);
    assert_status(shown, 0);
    return json_find(json_parse(shown->out), "result");
}

/* Six spinners, of which two run and at most two more are on their way to a CPU. */
static void assert_queue_in_vtime_order(JsonNode *scx)
{
    JsonNode *queue = json_find(scx, "queues[id=0x0]");
    guint length = json_length(queue, "tasks");
    ck_assert_str_eq(json_text(scx, "name"), "vtime");
    ck_assert_str_eq(json_text(queue, "order"), "vtime");
    ck_assert_uint_ge(length, 2);
    for (guint i = 1; i < length; i++)
        ck_assert(json_number(queue, "tasks[%u] vtime", i - 1) <=
                  json_number(queue, "tasks[%u] vtime", i));
    ck_assert_uint_eq(json_number(queue, "tasks[0] slice_ns"), 4000000);
    ck_assert_uint_eq(json_number(scx, "queues[1] cpu"), 1);
    ck_assert_ptr_nonnull(json_find(scx, "queues[kind=global]"));
}

SCX_TEST(vtime_honours_weights_and_shows_its_state)
{
    Outcome *outcome = run_scenario(weights, "-k", param);
    JsonNode *result = outcome->result;
    assert_verdict(outcome, "pass");
    ck_assert_uint_eq(json_number(result, "scheduler confirmed_freezes"),
                      json_array_get_length(json_node_get_array(outcome_samples(outcome))));
    ck_assert_uint_eq(json_number(result, "system metrics scheduler.slice_us value") + 0.5, 4000);
    ck_assert(json_is_null(result, "scheduler globals enqueud"));
    assert_contains(json_text(result, "warnings[0]"), "did you mean \"enqueued\"?");
    if (strcmp(param, "small") == 0)
        assert_contains(json_text(result, "scheduler absent events"), "counts no events");
    else
        ck_assert(json_number(result, "scheduler events SCX_EV_BYPASS_ACTIVATE") > 0);

    assert_queue_in_vtime_order(inspect(outcome, "dsq"));
    JsonNode *groups = inspect(outcome, "map groups");
    guint heavy = 0;
    for (guint i = 0; i < json_length(groups, "entries"); i++)
        heavy += json_number(groups, "entries[%u] value weight", i) == 300;
    ck_assert_uint_eq(heavy, 1);
}

static const char changes[] = "cgroups: {a: {work: [{kind: spin, count: 3}]}}\n"
                              "duration: 5500ms\n"
                              "steps:\n"
                              "  - {at: 300ms, scheduler: detach}\n"
                              "  - {at: 600ms, scheduler: attach}\n"
                              "  - {at: 2200ms, scheduler: restart}\n"
                              "  - {at: 3800ms, scheduler: {swap: vtime}}\n"
                              "expect: [{metric: scheduler.slice_us, of: peak, min: 7000}]\n";

/* With --icount a load takes about 1 s however busy the host is, so no step comes late. */
SCX_TEST(steps_change_the_scheduler)
{
    const char *object = test_build_path("guest/schedulers/fifo.bpf.o");
    Outcome *outcome =
        run_scenario(changes, "-k", param, "--scheduler",
                     test_build_path("tests/schedulers/scx_program"), "--scheduler-arg", object,
                     "--scheduler-arg", "slice_us=7000", "--include", object, "--icount");
    assert_verdict(outcome, "pass");
    ck_assert_uint_eq(json_length(outcome->result, "scheduler history"), 4);
    for (guint i = 0; i < 4; i++) {
        JsonNode *attachment = json_find(outcome->result, "scheduler history[%u]", i);
        ck_assert_str_eq(json_text(attachment, "name"), i < 3 ? "fifo" : "vtime");
        ck_assert_str_eq(json_text(attachment, "kind"), i < 3 ? "program" : "object");
    }

    JsonArray *samples = json_node_get_array(outcome_samples(outcome));
    guint without = 0;
    for (guint i = 0; i < json_array_get_length(samples); i++)
        without += json_is_null(json_array_get_element(samples, i), "scheduler");
    ck_assert_str_eq(json_text(json_array_get_element(samples, 0), "scheduler"), "fifo");
    /* Samples go on while a scheduler loads. */
    ck_assert_uint_gt(without, 10);
}

/* Their weights differ 8,668 times, which for one slice would be a wait of 35 s. */
SLOW_TEST(vtime_bounds_the_wait_of_a_light_task)
{
    Outcome *outcome =
        run_scenario("machine: {cpus: 1}\n"
                     "duration: 3s\n"
                     "cgroups: {a: {work: [{kind: spin, nice: -20}, {kind: spin, nice: 19}]}}\n"
                     "expect: [{check: no-starvation, max: 2s}]\n",
                     "--scheduler", "vtime", "-k", "default", "--icount");
    assert_verdict(outcome, "pass");
}

/* A task that changes its policy while the scheduler is being disabled moves to the fair class,
 * and starves the threads that the kernel is waiting for. */
SLOW_TEST_EACH(work_that_holds_up_the_last_detachment_is_stopped, SCX_KERNELS)
{
    Outcome *outcome =
        run_scenario("duration: 500ms\n"
                     "cgroups: {a: {work: [{kind: policy-churn, count: 6, realtime: false}]}}\n"
                     "expect: [{cgroup: a, metric: cpu.some, min: 0.01}]\n",
                     "--scheduler", "fifo", "-k", param);
    assert_verdict(outcome, "pass");
    ck_assert_ptr_null(json_find(outcome->result, "warnings[0]"));
}

static void assert_all_pass(const char *scheduler, const char *kernel, const char *const *scenarios)
{
    for (; *scenarios; scenarios++)
        assert_verdict(run_scenario(*scenarios, "--scheduler", scheduler, "-k", kernel), "pass");
}

/* The scenarios that catch the faulty ones. */
SCX_TEST(fifo_starves_nobody)
{
    assert_all_pass("fifo", param, (const char *[]){"oversubscribed", "pinned-tasks", NULL});
}

SLOW_TEST_EACH(vtime_passes_the_scenarios_for_known_bugs, SCX_KERNELS)
{
    assert_all_pass("vtime", param,
                    (const char *[]){"oversubscribed", "pinned-tasks", "disjoint-cpusets",
                                     "cpu-weight", "nested-weights", NULL});
    /* 6.12 now and then warns in its own deadline server when a CPU goes offline. */
    if (strcmp(param, "small") != 0)
        assert_all_pass("vtime", param, (const char *[]){"cpu-hotplug", "hotplug-hole", NULL});
}
