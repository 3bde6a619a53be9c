/* Which steps wait for which, and when one is too late. */
#include "runner/run/schedule/lateness.h"
#include "tests/runner/scenario/fixture.h"

#define MS G_GUINT64_CONSTANT(1000)
#define CGROUPS "cgroups: {a: {work: [{kind: spin, name: w}]}, a2: , b: , b/x: }\n"

TEST(a_step_waits_only_for_those_that_it_depends_on)
{
    const struct {
        const char *earlier, *later;
        gboolean waits;
    } cases[] = {
        {"start: {b/x: [{kind: spin}]}", "set: {a: {cpu.weight: 5}}", FALSE},
        {"start: {b/x: [{kind: spin}]}", "set: {b: {cpu.weight: 5}}", TRUE},
        {"start: {b/x: [{kind: spin}]}", "remove: b/x", TRUE},
        {"start: {b/x: [{kind: spin}]}", "run: ps", TRUE},
        {"start: {b/x: [{kind: spin}]}", "snapshot: s", TRUE},
        {"start: {b/x: [{kind: spin}]}", "phase: ignored", FALSE},
        {"remove: a2", "stop: w", FALSE},
        {"offline: 1", "online: 1", TRUE},
        {"offline: 1", "set: {a: {cpuset.cpus: 0}}", TRUE},
        {"offline: 1", "set: {a: {cpu.weight: 5}}", FALSE},
        {"scheduler: restart", "offline: 1", TRUE},
        {"scheduler: restart", "run: ps, in: a", TRUE},
        {"scheduler: restart", "freeze: a", FALSE},
        {"move: {from: w, to: a2}", "set: {a2: {cpu.weight: 5}}", TRUE},
        {"move: {from: w, to: a2}", "freeze: b", TRUE},
        {"phase: one", "phase: two", TRUE},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Scenario *scenario = load_good(test_format(
            CGROUPS "steps: [{at: 1s, %s}, {at: 2s, %s}]", cases[i].earlier, cases[i].later));
        g_autoptr(StepOrder) order = step_order_new(scenario);
        ck_assert_msg(step_order_must_wait(order, 0, scenario->steps->len - 1) == cases[i].waits,
                      "%s, then %s", cases[i].earlier, cases[i].later);
    }
}

TEST(steps_of_one_moment_and_judged_phases_keep_their_order)
{
    const Scenario *scenario = load_good(
        CGROUPS "steps:\n- {at: 1s, remove: a2, freeze: a}\n- {at: 1500ms, phase: judged}\n"
                "- {at: 2s, phase: after}\n- {at: 2500ms, phase: ignored}\n"
                "expect: {metric: cpu.some, phase: judged, max: 1%}");
    g_autoptr(StepOrder) order = step_order_new(scenario);
    for (guint later = 1; later <= 4; later++)
        ck_assert_int_eq(step_order_must_wait(order, 0, later), later < 4);
    ck_assert_uint_eq(step_order_span_us(order, 0), 500 * MS);
    ck_assert_uint_eq(step_order_span_us(order, 4), 0);
}

/* Each step begins and ends @delays_ms after it is due. The list is repeated as needed. */
static const char *lateness_of(const char *steps, guint count, const guint *delays_ms)
{
    const Scenario *scenario = load_good(test_format("duration: 10s\n" CGROUPS "steps: %s", steps));
    g_autoptr(StepOrder) order = step_order_new(scenario);
    g_autoptr(Lateness) lateness = lateness_new(scenario, order, 100 * MS);
    for (guint i = 0; i < scenario->steps->len; i++) {
        guint64 at_us =
            ((const Step *)scenario->steps->pdata[i])->at_us + delays_ms[i % count] * MS;
        lateness_add(lateness, i, at_us, at_us);
    }
    return test_format("%s",
                       lateness_reason(lateness) ? lateness_reason(lateness)->text : "in time");
}

TEST(a_step_is_too_late_when_it_loses_a_quarter_of_its_time)
{
    const char *quota = "[{at: 1s, set: {a: {cpu.max: 1000}}}, {at: 2s, set: {a: {cpu.max: max}}}]";
    ck_assert_str_eq(lateness_of(quota, 2, (guint[]){340, 900}), "in time");
    assert_contains(lateness_of(quota, 2, (guint[]){360, 0}),
                    "\"set a cpu.max to 1000\" came too late for the scenario to mean what it "
                    "says: it was due at 1.00 s, and took effect at 1.36 s");
    assert_contains(lateness_of(quota, 2, (guint[]){0, 2200}), "to max\" came too late");
}

TEST(one_short_delay_among_many_rounds_is_not_too_late)
{
    const char *churn = "[{every: 200ms, set: {a: {cpu.weight: 5}}}]";
    ck_assert_str_eq(lateness_of(churn, 10, (guint[10]){400, 200}), "in time");
    assert_contains(lateness_of(churn, 2, (guint[]){400, 200}), "too late");
    assert_contains(lateness_of(churn, 50, (guint[50]){1100}), "too late");
}

TEST(changes_of_scheduler_may_queue_up_within_the_run)
{
    const Scenario *scenario =
        load_good(CGROUPS "steps: [{at: 1s, every: 100ms, repeat: 3, scheduler: restart}]");
    g_autoptr(StepOrder) order = step_order_new(scenario);
    g_autoptr(Lateness) lateness = lateness_new(scenario, order, 100 * MS);
    lateness_add(lateness, 0, 1000 * MS, 2200 * MS);
    lateness_add(lateness, 1, 2200 * MS, 3400 * MS);
    ck_assert_ptr_null(lateness_reason(lateness));
    lateness_add(lateness, 2, 3400 * MS, 4600 * MS);
    assert_contains(lateness_reason(lateness)->text, "restart the scheduler");
}
