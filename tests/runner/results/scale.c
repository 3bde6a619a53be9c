#include <sys/resource.h>

#include "runner/results/input/detail.h"
#include "runner/results/report/report.h"
#include "tests/runner/results/fixture.h"
#include "tests/support/process.h"

static Detail *load(const char *folder)
{
    return detail_load(test_keep(cell_read(folder, ".")), 1);
}

TEST(a_long_run_is_thinned_without_losing_stall)
{
    fake_run("long", .samples = 6000);
    assert_status(run_shell("printf '{\"t_us\": 7' >>long/samples.jsonl"), 0);
    g_autoptr(Detail) detail = load("long");
    const GArray *times = detail->timeline->times_us;
    const Curve *curve = timeline_track(detail->timeline, 40)->curves->pdata[0];
    double stall_us = 0, end_us = 0;
    for (guint point = 0; point < times->len; end_us = g_array_index(times, double, point++))
        stall_us += curve_value(curve, point) * (g_array_index(times, double, point) - end_us);
    ck_assert(detail->timeline->thinned);
    assert_between(times->len, 990, 1000);
    ck_assert_double_eq(end_us, 600e6);
    ck_assert_double_eq_tol(stall_us, 150e6, 100);
}

TEST(a_short_run_keeps_every_sample)
{
    fake_run("short", .samples = 300);
    g_autoptr(Detail) detail = load("short");
    ck_assert(!detail->timeline->thinned);
    ck_assert_uint_eq(detail->timeline->times_us->len, 300);
}

TEST(among_too_many_cgroups_the_one_that_failed_stays)
{
    fake_run("wide", .cgroups = 1500, .samples = 2, .share = 1e-4, .verdict = "fail");
    g_autoptr(Detail) detail = load("wide");
    ck_assert_uint_eq(detail->cgroup_count, 1500);
    ck_assert_uint_eq(detail->timeline->tracks->len, 1201);
    ck_assert(timeline_track(detail->timeline, 40));
    ck_assert(timeline_track(detail->timeline, 40 + 30));   /* under the most pressure */
    ck_assert(!timeline_track(detail->timeline, 40 + 101)); /* under none */
}

TEST(the_page_works_with_1000_cgroups_and_hostile_names)
{
    fake_run("wide", .cgroups = 1000, .cpus = 4, .samples = 20, .verdict = "fail",
             .first_name = HOSTILE_TEXT, .reason = HOSTILE_TEXT);
    test_write("wide/postmortem.txt", "task 139 (" HOSTILE_TEXT ") has waited\n");
    ck_assert(report_write_all("wide", NULL));
    ck_assert_str_eq(browse("wide/report.html", "manyCgroups", FALSE), "done");
}

TEST(the_page_works_with_500_cells_in_the_dark)
{
    for (guint i = 0; i < 500; i++)
        fake_run(test_format("night/%03u", i), .repeat = 1, .kernel = test_format("k%u", i / 100),
                 .scheduler = test_format("scx%u", i / 25 % 4),
                 .scenario = test_format("s%02u", i % 25), .verdict = i % 50 == 9 ? "fail" : "pass",
                 .reason = i % 50 == 9 ? "too slow" : NULL);
    assert_status(run_shell("$COLDREAD report night --format html >night.html"), 1);
    ck_assert_str_eq(browse("night.html", "manyCells", TRUE), "done");
}

SLOW_TEST(ninety_nights_of_500_cells_take_little_memory)
{
    fake_nights(90, 500);
    Outcome *outcome = coldread("report", "nights/89", "--history", "nights");
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    test_report("%.0f MiB", usage.ru_maxrss / 1024.0);
    assert_between(usage.ru_maxrss / 1024.0, 1, 200);
    assert_status(outcome, 1);
    assert_contains(outcome->out, "against 89 earlier nights: 1 still failing\n");
    assert_contains(outcome->out, "first bad 2026-03-30 on 6.18.15");
    /* Every figure of the run, as a whole and in each phase, can be plotted. */
    ck_assert_str_eq(
        browse("nights/89/report.html", "manyNights", FALSE),
        g_strchomp(
            run_shell("awk -F, '$5 == \"s0\" && $14 != \"\"' nights/89/metrics.csv | wc -l")->out));
}
