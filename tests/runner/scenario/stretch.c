/* What the accelerator and the machine do to a scenario's times and bounds. */
#include "runner/monitors/table.h"
#include "runner/run/run.h"
#include "runner/scenario/expectation.h"
#include "tests/runner/scenario/fixture.h"

static const char text[] =
    "machine: 32\n"
    "cgroups: {a: {work: [{kind: spin, for: 2s}]}}\n"
    "steps: [{at: 1s, freeze: a}]\n"
    "expect:\n"
    "  - {check: no-starvation, max: {kvm: 100ms, tcg: 1s}}\n"
    "  - {cgroup: a, metric: work.wakeup, max: {kvm: 1ms, tcg: 5ms per cpu}}\n"
    "  - {cgroup: a, metric: cpu.usage, window: 500ms, max: 50% per-cpu}\n";

static const Scenario *emulated(const Scenario *scenario)
{
    return test_keep(scenario_load_emulated(scenario, &(ScenarioOverrides){0}, NULL));
}

static const Expectation *expectation(const Scenario *scenario, guint index)
{
    return &g_array_index(scenario->expect, Expectation, index);
}

TEST(bounds_follow_the_accelerator_and_the_number_of_cpus)
{
    const Scenario *kvm = load_good(text), *tcg = emulated(kvm);

    ck_assert_double_eq(expectation(kvm, 0)->max.quantity.value, 100e3);
    ck_assert_double_eq(expectation(tcg, 0)->max.quantity.value, 1e6);
    ck_assert_double_eq(expectation(tcg, 1)->max.quantity.value, 160e3);
    ck_assert_double_eq(expectation(kvm, 2)->max.quantity.value, 16);
    ck_assert(kvm->slowdown == 1 && tcg->slowdown == 8 && tcg->duration_us == kvm->duration_us);
}

TEST(stretch_multiplies_every_time_under_emulation_alone)
{
    const Scenario *kvm = load_good(test_format("stretch: true\n%s", text)), *tcg = emulated(kvm);

    ck_assert_uint_eq(kvm->duration_us, 3000000);
    ck_assert_uint_eq(tcg->duration_us, 24000000);
    ck_assert_uint_eq(((const Step *)tcg->steps->pdata[0])->at_us, 8000000);
    ck_assert_uint_eq(((const Work *)tcg->work->pdata[0])->for_us, 16000000);
    ck_assert_double_eq(expectation(tcg, 0)->max.quantity.value, 8e6);
    ck_assert_double_eq(expectation(tcg, 1)->max.quantity.value, 160e3);
    ck_assert_uint_eq(expectation(tcg, 2)->window_us, 4000000);
}

TEST(the_bounds_of_both_accelerators_are_checked)
{
    g_autoptr(GError) error = NULL;

    assert_contains(load_bad("cgroups:\nexpect: {metric: cpu.some, max: {kvm: 1%}}"), "tcg");
    assert_contains(load_bad("cgroups:\nexpect: {metric: cpu.some, max: {kvm: 1%, xen: 2%}}"),
                    "xen");
    RunOptions options = {0};
    RunSpec spec = {.scenario =
                        load_good("cgroups:\nexpect: {metric: cpu.some, max: {kvm: 1%, tcg: 1s}}"),
                    .options = &options,
                    .monitors = all_monitors};
    ck_assert(!run_check(&spec, &error));
    assert_contains(error->message, "expected a share such as 90%, found \"1s\"");
}
