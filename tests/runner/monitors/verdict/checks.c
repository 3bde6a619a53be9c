/* The built-in checks, on runqueues and tasks that are made up. */
#include "runner/base/text.h"
#include "tests/runner/monitors/verdict/fake_run.h"

#define ROUNDS 10

typedef struct {
    const char *path;
    guint tasks;
    guint64 allowed;
    double usage;
} Load;

static void run_loads(FakeRun *fake, const Load *loads)
{
    for (guint round = 0; round < ROUNDS; round++) {
        for (const Load *load = loads; load->path; load++) {
            for (guint i = 0; i < load->tasks; i++)
                fake_runnable(fake, load->path, 0, load->allowed, FALSE);
            fake_grow(fake, load->path, "cpu.usage", load->usage * FAKE_INTERVAL_US);
        }
        fake_freeze(fake);
    }
}

static const Judgement *judge_fairness(const Load *loads)
{
    FakeRun *fake = fake_run_new("cgroups: {a: , b: {set: {cpu.weight: 300}}, b/x: , c: }\n"
                                 "expect: {check: fairness}");
    run_loads(fake, loads);
    return fake_worst(fake);
}

TEST(fairness_fails_when_weights_are_ignored)
{
    ck_assert(judge_fairness((Load[]){{"a", 1, 1, .25}, {"b", 1, 1, .75}, {0}})->held);
    ck_assert_str_eq(
        judge_fairness((Load[]){{"a", 1, 1, .5}, {"b", 1, 1, .5}, {0}})->reason,
        "fairness of a in the whole run is 100%, above the max of 25%: it got 50.0% of "
        "the CPU time that it competed for, and its weight is worth 25.0%");
}

TEST(fairness_counts_the_tasks_below_a_cgroup)
{
    ck_assert(judge_fairness((Load[]){{"a", 5, 1, .25}, {"b/x", 1, 1, .75}, {"b", 0, 0, .75}, {0}})
                  ->held);
}

TEST(fairness_owes_one_task_no_more_than_one_cpu)
{
    ck_assert(
        judge_fairness((Load[]){{"a", 2, 3, .5}, {"b", 1, 3, 1}, {"c", 2, 3, .5}, {0}})->held);
    ck_assert(
        !judge_fairness((Load[]){{"a", 2, 3, .9}, {"b", 1, 3, 1}, {"c", 2, 3, .1}, {0}})->held);
}

TEST(fairness_does_not_pass_without_a_contest)
{
    assert_contains(judge_fairness((Load[]){{"a", 1, 1, 1}, {"b", 1, 2, 1}, {0}})->reason,
                    "no two sibling cgroups competed");
}

TEST(fairness_follows_the_steps_that_have_been_done)
{
    FakeRun *fake = fake_run_new("cgroups: {a: , b: }\nexpect: {check: fairness, max: 1%}\n"
                                 "steps: {at: 1050ms, set: {a: {cpu.weight: 900}}}");

    run_loads(fake, (Load[]){{"a", 1, 1, .5}, {"b", 1, 1, .5}, {0}});
    run_loads(fake, (Load[]){{"a", 1, 1, 0}, {"b", 1, 1, 1}, {0}}); /* the step is under way */
    fake->run->freeze.steps_done = 1;
    run_loads(fake, (Load[]){{"a", 1, 1, .9}, {"b", 1, 1, .1}, {0}});
    ck_assert(fake_worst(fake)->held);
}

TEST(a_weight_is_reset_only_when_cpu_idle_changes)
{
    g_autoptr(Intent) intent =
        intent_new(load_good("cgroups:\n"
                             "  kept: {set: {cpu.weight: 300, cpu.idle: 0}}\n"
                             "  reset: {set: [{cpu.weight: 300, cpu.idle: 1}, {cpu.idle: 0}]}\n"
                             "  idle: {set: {cpu.idle: 1}}"));

    ck_assert_double_eq(intent_weight(intent, "kept"), 300);
    ck_assert_double_eq(intent_weight(intent, "reset"), 100);
    ck_assert_double_lt(intent_weight(intent, "idle"), 1);
}

static const Judgement *judge_isolation(const char *scope, const char *path, guint cpu)
{
    FakeRun *fake = fake_run_new(test_format("cgroups: {a: {set: {cpuset.cpus: 0}}, a/x: , b: }\n"
                                             "expect: {check: cpuset-isolation, %s}",
                                             scope));
    for (guint round = 0; round < ROUNDS; round++) {
        fake_runnable(fake, path, cpu, 3, TRUE);
        fake_freeze(fake);
    }
    return fake_worst(fake);
}

TEST(isolation_fails_on_an_escape_and_on_an_intruder)
{
    ck_assert(judge_isolation("", "a/x", 0)->held);
    assert_contains(judge_isolation("", "a/x", 1)->reason,
                    "task 100 (spin) in a/x ran on CPU 1, outside its cpuset of 0");
    ck_assert(judge_isolation("cgroup: a", "a/x", 0)->held);
    ck_assert(judge_isolation("cgroup: a", "b", 1)->held);
    assert_contains(judge_isolation("cgroup: a", "b", 0)->reason, "CPU 0, which belongs to a");
    assert_contains(judge_isolation("", "b", 0)->reason, "no task was seen");
}

TEST_EACH(an_idle_cpu_is_wasted_only_on_a_task_that_could_use_it, "wasted", "not_allowed",
          "throttled", "offline", "switching")
{
    FakeRun *fake = fake_run_new("cgroups: {a: }\nexpect: {check: no-idle-cpu}");
    Runqueue *idle = &g_array_index(fake->runqueues, Runqueue, 1);

    idle->idle = TRUE;
    idle->online = !g_str_equal(param, "offline");
    for (guint round = 0; round < ROUNDS; round++) {
        idle->switches += g_str_equal(param, "switching") ? 100 : 0;
        Task *task = fake_runnable(fake, "a", 0, g_str_equal(param, "not_allowed") ? 1 : 3, FALSE);
        task->throttled = g_str_equal(param, "throttled");
        fake_freeze(fake);
    }
    ck_assert_double_eq(fake_worst(fake)->value, g_str_equal(param, "wasted"));
    if (g_str_equal(param, "wasted"))
        assert_contains(fake_worst(fake)->reason, "(spin) in a waited while CPU 1 was idle");
}

static const Judgement *judge_quiet_second(const char *check, guint64 gap_us)
{
    FakeRun *fake = fake_run_new(test_format("cgroups:\nexpect: {check: %s}", check));
    fake->ledger->planned_interval_us = FAKE_INTERVAL_US;
    run_loads(fake, (Load[]){{0}});
    if (gap_us)
        fake_freeze_after(fake, gap_us);
    return fake_worst(fake);
}

TEST(a_check_that_could_not_have_failed_does_not_hold)
{
    ck_assert(judge_quiet_second("no-starvation, max: 900ms", 0)->held);
    for (const char *const *check = WORDS("no-starvation", "no-idle-cpu, max: 100%"); *check;
         check++) {
        const Judgement *judgement = judge_quiet_second(*check, 0);
        ck_assert(!judgement->held && judgement->inconclusive);
        assert_contains(judgement->reason, "could not have failed");
    }
}

TEST(a_check_does_not_hold_over_a_gap_that_could_hide_a_failure)
{
    ck_assert(judge_quiet_second("no-starvation, max: 2s", 1500000)->held);
    assert_contains(judge_quiet_second("no-starvation", 1500000)->reason, "gap of 1.50 s");
    ck_assert(judge_quiet_second("no-idle-cpu", 1500000)->held);
    ck_assert(judge_quiet_second("no-idle-cpu", 4500000)->inconclusive);
}
