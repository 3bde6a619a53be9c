/* Schedulers that leave at CPU hotplug, and come back. */
#include "tests/support/upstream.h"
#include "tests/vm/sched/kernels.h"

static guint count_restarts(const Outcome *outcome)
{
    guint count = 0;
    for (guint i = 0; i < json_length(outcome->result, "scheduler history"); i++)
        count += (guint)json_number(outcome->result, "scheduler history[%u] restarts", i);
    return count;
}

/* Every interval that counts has the scheduler at both ends, and together they fill the scenario.
 */
static void assert_judged_only_while_attached(const Outcome *outcome, double duration_us)
{
    JsonArray *samples = json_node_get_array(outcome_samples(outcome));
    double counted_us = 0;
    for (guint i = 1; i < json_array_get_length(samples); i++) {
        JsonNode *before = json_array_get_element(samples, i - 1);
        JsonNode *sample = json_array_get_element(samples, i);
        if (json_find(sample, "left_out"))
            continue;
        ck_assert(!json_is_null(before, "scheduler") && !json_is_null(sample, "scheduler"));
        counted_us += json_number(sample, "t_us") - json_number(before, "t_us");
    }
    double left_out_us = json_number(outcome->result, "left_out_us");
    ck_assert(left_out_us > 0);
    ck_assert(counted_us >= duration_us);
    ck_assert(counted_us + left_out_us == json_number(outcome->result, "duration_us"));
}

static void assert_caught(const char *scenario)
{
    Outcome *outcome = run_scenario(scenario, "--scheduler", test_scheduler("counts_online"));
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "(spin) in beyond is starved; it may run on CPU 2");
    ck_assert(!json_truth(outcome->result, "scheduler failed"));
}

TEST(a_count_of_online_cpus_fails_hotplug_hole)
{
    assert_caught("hotplug-hole");
}

SLOW_TEST_EACH(a_count_of_online_cpus_fails_it_every_time, "2", "3", "4", "5", "6", "7", "8", "9",
               "10")
{
    assert_caught("hotplug-hole");
}

SLOW_TEST(a_count_of_online_cpus_fails_offline_at_start)
{
    assert_caught("offline-at-start");
}

SLOW_TEST(an_object_is_loaded_again_and_waited_for)
{
    Outcome *outcome = run_scenario("hotplug-hole", "--scheduler", test_scheduler("counts_online"),
                                    "--scheduler-arg", "spare_cpus=1");
    assert_verdict(outcome, "pass");
    ck_assert_uint_eq(count_restarts(outcome), 1);
    assert_judged_only_while_attached(outcome, 3e6);
}

SLOW_TEST(a_program_that_restarts_itself_is_waited_for)
{
    Outcome *outcome =
        run_scenario("cpu-hotplug", "--scheduler", test_example_scheduler("7.3", "scx_simple"),
                     "-k", "debian:7.3");
    assert_verdict(outcome, "pass");
    ck_assert_uint_eq(count_restarts(outcome), 2);
    assert_judged_only_while_attached(outcome, 4e6);
}

/* That kernel warns if a scheduler is detached beside a deadline task. */
SLOW_TEST(the_last_detachment_spares_a_deadline_task)
{
    assert_verdict(run_scenario("deadline-task", "--scheduler", "fifo", "-k", "debian:6.18"),
                   "pass");
}

/* The scenario waits for every restart, and must not wait for ever. On 6.18, one of so many
 * detaches beside spinners can starve the threads that it waits for. */
SLOW_TEST(a_scheduler_that_keeps_restarting_fails)
{
    Outcome *outcome =
        run_scenario("cgroups: {a: {work: [{kind: spin, count: 3, start: false, name: w}]}}\n"
                     "steps: [{at: 200ms, start: w}]\n",
                     "--scheduler", test_scheduler("counts_online"), "--scheduler-arg",
                     "restless=1", "-k", "debian:7.3");
    assert_verdict(outcome, "fail");
    assert_contains(outcome_causes(outcome), "\nscheduler-lost ");
}
