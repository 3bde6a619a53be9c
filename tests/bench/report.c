#include "tests/runner/results/fixture.h"
#include "tests/support/process.h"

#include <sys/resource.h>

SLOW_TEST(ten_thousand_cgroups_take_little_memory)
{
    fake_run("huge", .cgroups = 10000, .samples = 30);
    gint64 start_us = g_get_monotonic_time();
    assert_status(coldread("report", "huge"), 0);
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    double mebibytes = usage.ru_maxrss / 1024.0;
    test_report("%.0f MiB, %.1f s", mebibytes, (g_get_monotonic_time() - start_us) / 1e6);
    assert_between(mebibytes, 1, 80);
    assert_contains(test_read("huge/metrics.csv"), ",g9999,");
}
