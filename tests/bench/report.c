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

SLOW_TEST(ninety_nights_of_500_cells_take_under_a_minute)
{
    fake_nights(90, 500);
    gint64 start_us = g_get_monotonic_time();
    assert_status(coldread("report", "nights/89", "--history", "nights"), 1);
    gint64 written_us = g_get_monotonic_time();
    browse("nights/89/report.html", "manyNights", FALSE);
    double seconds = (written_us - start_us) / 1e6;
    test_report("%.1f s; a page of %.0f MiB, which takes %.1f s from the browser's start to a plot",
                seconds, strlen(test_read("nights/89/report.html")) / 1048576.0,
                (g_get_monotonic_time() - written_us) / 1e6);
    assert_between(seconds, 0, 60);
}
