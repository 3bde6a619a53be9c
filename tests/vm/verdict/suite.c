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
