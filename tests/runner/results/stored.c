/* format-1/ is a real matrix of one cell, as coldread 0.1.0 stored it, with the metrics.csv that it
 * made. Every later release must read it. Never update it: a new format gets a folder beside it. */
#include "tests/runner/results/fixture.h"
#include "tests/support/process.h"

#define RUN "debian-6.18/default/default/stored"

static void copy_stored(const char *to)
{
    assert_status(run_program("cp", "-r", test_source_path("tests/runner/results/format-1"), to),
                  0);
}

TEST(report_reads_every_figure_of_format_1)
{
    copy_stored("night");
    g_auto(GStrv) rows = g_strsplit(g_strchomp(test_read("night/metrics.csv")), "\r\n", -1);
    Outcome *outcome = coldread("report", "night", "-o", "new");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "pass: 1 pass\n");
    assert_contains(test_read("new/summary.md"), "## stored: pass");

    const char *table = test_read("new/metrics.csv");
    ck_assert_uint_eq(g_strv_length(rows), 158);
    for (char **row = rows; *row; row++)
        assert_contains(table, *row);
}

TEST(report_reads_the_samples_events_and_texts_of_format_1)
{
    copy_stored("night");
    assert_status(coldread("report", "night"), 0);
    JsonNode *trace = json_load("night/" RUN "/perfetto.json");
    ck_assert_double_eq(json_number(trace, "traceEvents[name=squeezed] ts"), 301824);
    ck_assert_double_eq(json_number(trace, "traceEvents[name=begin_new_exec] dur"), 11373.099);
    ck_assert_double_eq(json_number(trace, "traceEvents[name=do_exit] tid"), 129);
    ck_assert_double_eq(json_number(trace, "traceEvents[name=cpu.some] args %%"), 95.9);

    const char *page = test_read("night/report.html");
    assert_contains(page, "[205133,301824,400157,600148]");
    assert_contains(page, "web cpu.some at least 10%");
    assert_contains(page, "APIC calibration");
}

TEST(compare_reads_every_figure_of_format_1)
{
    g_mkdir_with_parents("old", 0777);
    for (guint i = 0; i < 3; i++)
        copy_stored(test_format("old/%u", i));
    Outcome *outcome = coldread("compare", "old", "old");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "150 more never moved");

    assert_status(
        run_shell("cp -r old new && sed -i s/0.7155776941/0.9/ new/*/" RUN "/result.json"), 0);
    outcome = coldread("compare", "old", "new", "--cgroup", "web", "--format", "json");
    assert_status(outcome, 1);
    JsonNode *found = json_parse(outcome->out);
    ck_assert_uint_eq(json_length(found, "changes"), 1);
    ck_assert_str_eq(json_text(found, "changes[metric=cpu.full] phase"), "squeezed");
    ck_assert_double_eq_tol(json_number(found, "changes[0] old"), 0.7155776941, 1e-9);
}

TEST(the_schemas_still_describe_format_1)
{
    copy_stored("night");
    assert_fits_schema("result", (const char *[]){"night/" RUN "/result.json", NULL});
    assert_fits_schema("samples", (const char *[]){"night/" RUN "/samples.jsonl", NULL});
}
