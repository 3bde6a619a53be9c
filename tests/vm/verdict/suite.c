/* The shipped scenarios, on the default scheduler. */
#include "tests/support/process.h"

TEST_EACH(passes, "pinned-tasks", "disjoint-cpusets", "cpu-hotplug", "cpu-weight", "cpu-max",
          "fifo-spinner")
{
    assert_verdict(run_scenario(param), "pass");
}

SLOW_TEST_EACH(all_pass_ten_times_running, "1", "2", "3", "4", "5", "6", "7", "8", "9", "10")
{
    assert_status(coldread("run", "all", "-j", "1", "-o", test_path("results")), 0);
}

SLOW_TEST(irq_pressure_passes_where_it_can_run)
{
    assert_verdict(run_scenario("irq-pressure", "-k", "small"), "pass");
}

SLOW_TEST_EACH(all_pass_on_other_machines, "uni-1", "smt-4", "llc-8", "numa-16")
{
    assert_status(coldread("run", "all", "-m", param, "-o", test_path("results")), 0);
}

SLOW_TEST_EACH(passes_on_the_largest_machine, "oversubscribed", "wakeup-latency", "load-balance",
               "lock-contention")
{
    assert_verdict(run_scenario(param, "-m", "numa-64"), "pass");
}

/* Where time is counted in instructions, the host does not show, so the bounds for KVM must hold.
 */
SLOW_TEST(the_bounds_for_kvm_hold_on_an_undisturbed_clock)
{
    assert_status(
        run_shell("cp -r '%s' suite && rm suite/meson.build && sed -i -E "
                  "'s/\\{kvm: ([^,]*), tcg: [^}]*\\}/\\1/g' suite/* && ! grep tcg suite/*",
                  test_source_path("tests/scenarios")),
        0);
    assert_status(coldread("run", "suite", "--icount", "-o", test_path("results")), 0);
}

TEST(a_long_slice_fails_wakeup_latency)
{
    const Outcome *outcome =
        run_scenario("wakeup-latency", "--scheduler", "fifo", "--scheduler-arg", "slice_us=25000");
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "service work.wakeup p50");
}
