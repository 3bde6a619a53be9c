#include <string.h>

#include "runner/results/input/excerpt.h"
#include "runner/results/report/report.h"
#include "tests/runner/results/fixture.h"
#include "tests/support/process.h"

static void write_reports(const char *dir)
{
    g_autoptr(GError) error = NULL;
    gboolean ok = report_write_all(dir, &error);
    assert_no_error(error);
    ck_assert(ok);
}

static void write_plan(const char *dir, const char *const *scenarios)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func((GDestroyNotify)cell_free);
    for (; *scenarios; scenarios++) {
        Cell *cell = cell_new((const char *[]){"debian:6.18", "default", "default", *scenarios}, 1);
        cell->allow_failure = g_str_equal(*scenarios, "flaky");
        g_ptr_array_add(cells, cell);
    }
    g_mkdir_with_parents(dir, 0777);
    ck_assert(
        cell_list_save(&(ResultSet){.title = test_format("night"), .cells = cells}, dir, NULL));
}

/* One cell in each state. */
static void write_night(void)
{
    write_plan("night", (const char *[]){"good", "bad", "flaky", "old", "sick", "lost", NULL});
    fake_run("night/a", .repeat = 1, .scenario = "good");
    fake_run("night/b", .repeat = 1, .scenario = "bad", .verdict = "fail", .reason = HOSTILE_TEXT,
             .first_name = "=1+1");
    fake_run("night/c", .repeat = 1, .scenario = "flaky", .verdict = "fail", .reason = "two\nok 9");
    fake_run("night/d", .repeat = 1, .scenario = "old", .verdict = "skip",
             .reason = "no sched_ext");
    fake_run("night/e", .repeat = 1, .scenario = "sick", .verdict = "broken", .reason = "no QEMU");
    write_reports("night");
}

TEST(junit_validates_and_counts)
{
    write_night();
    assert_valid_junit("night/junit.xml");
    ck_assert_str_eq(xpath("night/junit.xml", "concat(//testsuite/@tests, //testsuite/@failures,"
                                              " //testsuite/@errors, //testsuite/@skipped)"),
                     "6122");
    ck_assert_str_eq(xpath("night/junit.xml", "concat(count(//testcase), count(//failure),"
                                              " count(//error), count(//skipped))"),
                     "6122");
    assert_contains(xpath("night/junit.xml", "string(//failure/@message)"), "</script><script>");
    assert_contains(xpath("night/junit.xml", "string(//error[@type='missing']/../@name)"), "lost");
}

TEST(prove_reads_the_tap)
{
    write_night();
    Outcome *outcome = run_program("prove", "--exec", "cat", "night/report.tap");
    assert_status(outcome, 1);
    assert_contains(outcome->out, "Tests: 6 Failed: 3");
    assert_contains(outcome->out, "2, 5-6");
    assert_lacks(outcome->out, "Parse errors");

    fake_run("fine/a");
    assert_status(
        run_shell("$COLDREAD report --format tap fine >fine.tap && prove --exec cat fine.tap"), 0);
}

TEST(a_name_is_no_tap_directive)
{
    fake_run("one", .scenario = "x # TODO later", .verdict = "fail", .reason = "no");
    write_reports("one");
    assert_status(run_program("prove", "--exec", "cat", "one/report.tap"), 1);
}

TEST(markdown_shows_the_grid_and_keeps_text_text)
{
    write_night();
    const char *text = test_read("night/summary.md");
    assert_contains(text,
                    "## night: fail\n\n1 pass, 1 fail, 1 broken, 1 missing, 1 skip, 1 allowed");
    assert_contains(text, "| bad | **FAIL** |\n| flaky | (fail) |\n| old | skip |");
    assert_contains(text, "&#60;script&#62;");
    assert_contains(text, "&#124;\\`\\*x\\*\\`");
    assert_lacks(text, "<script");
    assert_lacks(text, "\x1b");
}

static void write_noted_run(const char *folder, const char *started, const char *release)
{
    const char *stopped =
        "{'name': 'load', 'cgroup': 'web', 'command': 'sleep <9', 'stopped': true}";
    char *text = test_format("{'format': 1, 'verdict': 'pass', 'scenario': '%s', 'started': '%s',"
                             " 'kernel': {'spec': 'next', 'release': '%s'},"
                             " 'warnings': ['nothing was judged\\nok 7'], 'commands': [%s, %s,"
                             " {'name': 'ended', 'command': 'true', 'stopped': false}]}",
                             folder, started, release, stopped, stopped);
    test_write(test_format("dir/%s/result.json", folder), g_strdelimit(text, "'", '"'));
}

TEST(every_report_tells_when_on_what_and_what_was_stopped)
{
    write_noted_run("a", "2026-01-30T03:00:00Z", "6.18.1");
    write_noted_run("b", "2026-01-31T04:00:00Z", "6.18.1");
    write_noted_run("c", "2026-02-01T05:00:00Z", "6.18.2");
    Outcome *outcome = coldread("report", "dir");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "next is 6.18.1: 2 runs, started 2026-01-30 03:00:00 UTC to "
                                  "2026-01-31 04:00:00 UTC\n");
    assert_valid_junit("dir/junit.xml");
    assert_status(run_program("prove", "--exec", "cat", "dir/report.tap"), 0);
    const char *texts[] = {outcome->out, test_read("dir/summary.md"), test_read("dir/report.tap"),
                           xpath("dir/junit.xml", "string(//testcase[3]/system-out)"),
                           browse("dir/report.html", "notesAndTimes", FALSE)};
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++) {
        assert_contains(texts[i], "2026-02-01 05:00:00 UTC");
        assert_contains(texts[i], "6.18.2");
        assert_contains(texts[i], "warning: nothing was judged");
        assert_contains(texts[i], "had to be stopped: load in web (sleep ");
        assert_contains(texts[i], "9), 2 times");
        assert_lacks(texts[i], "ended");
    }
}

TEST(csv_has_no_formula_and_no_false_zero)
{
    write_night();
    fake_run("night/f", .scenario = "@SUM(1)", .first_name = " -2,\"x\"");
    write_reports("night");
    const char *text = test_read("night/metrics.csv");
    assert_contains(text, ",fail,\"'=1+1\",40,cpu.some,,share,share,0.25,0.375,250000,,,,,,\r\n");
    assert_contains(text, ",g0,40,cpu.some,second,share,share,0.375,");
    assert_contains(text, ",g0,40,irq.full,,share,share,,,,,,,,,no IRQ time accounting\r\n");
    assert_contains(text, ",g0,40,work.wakeup,,histogram,us,900,,,9,70,90,900,2000,\r\n");
    assert_contains(text, ",lost,1,missing,");
    assert_status(
        run_program("/usr/bin/python3", "-c",
                    "import csv\n"
                    "rows = list(csv.reader(open('night/metrics.csv', newline='')))\n"
                    "assert {len(row) for row in rows} == {22}\n"
                    "assert any(row[7] == '\\' -2,\"x\"' for row in rows)\n"
                    "assert not any(f.strip()[:1] in tuple('=+-@') for r in rows for f in r)"),
        0);
}

TEST(the_trace_has_counters_phases_and_calls)
{
    fake_run("one", .first_name = HOSTILE_TEXT);
    test_write("one/events.jsonl",
               "{\"t_us\":12.5,\"function\":\"fd_install\",\"cpu\":1,\"pid\":93,\"tid\":94,"
               "\"comm\":\"cat\",\"args\":{\"fd\":3},\"duration_us\":4.25}\n"
               "damaged\n"
               "{\"t_us\":20,\"function\":\"sched_waking\",\"cpu\":1,\"pid\":0,\"tid\":0}\n"
               "{\"t_us\":30,\"func");
    write_reports("one");
    JsonNode *trace = json_load("one/perfetto.json");
    ck_assert_double_eq(json_number(trace, "traceEvents[name=second] ts"), 500000);
    ck_assert_double_eq(json_number(trace, "traceEvents[name=second] dur"), 500000);
    ck_assert_double_eq(json_number(trace, "traceEvents[name=cpu.some] args %%"), 12.5);
    ck_assert_double_eq(json_number(trace, "traceEvents[name=fd_install] dur"), 4.25);
    ck_assert_double_eq(json_number(trace, "traceEvents[name=fd_install] tid"), 94);
    ck_assert_double_eq(json_number(trace, "traceEvents[name=fd_install] args args fd"), 3);
    ck_assert_str_eq(json_text(trace, "traceEvents[name=sched_waking] ph"), "i");
    ck_assert(!json_find(trace, "traceEvents[name=io.some]"));
}

TEST(shards_merge_and_missing_cells_are_named)
{
    const char *const scenarios[] = {"a", "b", "c", NULL};
    write_plan("one", scenarios);
    write_plan("two", scenarios);
    fake_run("one/a", .repeat = 1, .scenario = "a");
    fake_run("two/b", .repeat = 1, .scenario = "b");
    Outcome *outcome = coldread("report", "one", "two", "./one/", "-o", "all");
    assert_status(outcome, 3);
    assert_contains(outcome->out,
                    "missing debian:6.18/default/default/c\nbroken: 2 pass, 1 missing");
    json_load("all/debian-6.18/default/default/b/perfetto.json");

    fake_run("three/c", .repeat = 1, .scenario = "c");
    assert_status(coldread("report", "one", "two", "three", "-o", "all"), 0);

    fake_run("again/a", .repeat = 1, .scenario = "a", .verdict = "fail", .reason = "\x1b[2J");
    outcome = coldread("report", "one", "two", "three", "again", "-o", "all");
    assert_status(outcome, 1);
    assert_contains(outcome->out, "FAIL 1/2");
    assert_lacks(outcome->out, "\x1b");
    assert_valid_junit("all/junit.xml");
}

static void assert_trace_of(const char *path, const char *verdict)
{
    ck_assert_str_eq(json_text(json_load(path), "metadata verdict"), verdict);
}

TEST(merged_runs_never_share_a_trace)
{
    fake_run("one", .scenario = "a");
    fake_run("two", .scenario = "b", .verdict = "fail");
    assert_status(coldread("report", "one", "two", "-o", "all"), 1);
    assert_trace_of("all/a/perfetto.json", "pass");
    assert_trace_of("all/b/perfetto.json", "fail");

    fake_run("first/x");
    fake_run("second/x", .verdict = "fail");
    assert_status(coldread("report", "second", "-o", "first"), 1);
    assert_trace_of("first/x~merged/perfetto.json", "fail");
    ck_assert(!g_file_test("first/x/perfetto.json", G_FILE_TEST_EXISTS));
}

TEST(a_damaged_result_is_not_taken_for_a_cell_of_a_like_name)
{
    write_plan("dir", (const char *[]){"a", NULL});
    test_write("dir/my-debian-6.18/default/default/a/result.json", "{");
    assert_contains(coldread("report", "dir")->out, "1 broken, 1 missing");
}

TEST(zeros_left_by_a_crash_cost_only_their_line)
{
    fake_run("one");
    assert_status(
        run_shell("printf '{\\0\\0\\n{\"function\": \"f\", \"t_us\": 5}\\n' >one/events.jsonl"), 0);
    write_reports("one");
    ck_assert_double_eq(json_number(json_load("one/perfetto.json"), "traceEvents[name=f] ts"), 5);
}

static char *excerpt_of(const char *text, Keep keep)
{
    test_write("log", text);
    return test_keep(excerpt_file(".", "log", keep, 8));
}

TEST(long_texts_are_cut_cleanly)
{
    ck_assert_str_eq(excerpt_of("one\ntwo\n", KEEP_END), "one\ntwo\n");
    ck_assert_str_eq(excerpt_of("one\ntwo\nthree\n", KEEP_END), "[the rest is in log]\nthree\n");
    ck_assert_str_eq(excerpt_of("one\nthree\n", KEEP_START), "one\n[the rest is in log]\n");
    ck_assert_str_eq(excerpt_of("0123456789\n", KEEP_END), "[the rest is in log]\n3456789\n");
    ck_assert_str_eq(excerpt_of("0123456789\n", KEEP_START), "01234567\n[the rest is in log]\n");

    fake_run("one", .verdict = "fail", .reason = test_format("%0399dé and more", 0));
    assert_contains(coldread("report", "one", "--format", "markdown")->out, "0é...\n");
}

TEST(a_damaged_result_costs_only_itself)
{
    write_plan("dir", (const char *[]){"cut", NULL});
    fake_run("dir/good");
    test_write("dir/debian-6.18/default/default/cut/result.json", "{\"format\": 1, \"verd");
    test_write("dir/newer/result.json", "{\"format\": 2, \"verdict\": \"pass\"}");
    test_write("dir/odd/result.json",
               "{\"format\": 1, \"verdict\": \"pass\", \"cgroups\": [1, {\"psi\":"
               " 3}, []], \"phases\": [7], \"labels\": [], \"steps\": {}}");
    test_write("dir/foreign/result.json", "{\"benchmark\": 1}");
    fake_run("dir/good/collected/planted", .verdict = "fail");
    Outcome *outcome = coldread("report", "dir");
    assert_status(outcome, 3);
    assert_contains(outcome->out, "cut/result.json: it is not a whole JSON object");
    assert_contains(outcome->out, "newer/result.json has a format that this coldread cannot read");
    assert_contains(outcome->out, "broken: 2 pass, 2 broken\n");
    assert_valid_junit("dir/junit.xml");
}

TEST(damage_anywhere_never_crashes)
{
    fake_run("one");
    const char *result = test_read("one/result.json");
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (guint round = 0; round < 100; round++) {
        g_autofree char *text = g_strdup(result);
        for (guint i = 0; i < 1 + round % 4; i++)
            text[g_rand_int_range(random, 0, strlen(text))] =
                "-9e\"x{]"[g_rand_int_range(random, 0, 7)];
        test_write("one/result.json", text);
        g_autoptr(ResultSet) results = result_set_scan((const char *[]){"one", NULL}, NULL);
        g_autofree char *page = NULL;
        size_t size;
        FILE *stream = open_memstream(&page, &size);
        report_print(results, round % 2 ? "html" : "csv", stream);
        fclose(stream);
        ck_assert(g_utf8_validate(page, size, NULL));
    }
}

TEST(bad_usage_is_named)
{
    g_mkdir_with_parents("empty", 0777);
    assert_status(coldread("report"), 2);
    assert_contains(coldread("report", "nowhere")->err, "nowhere is not a folder");
    assert_contains(coldread("report", "empty")->err, "found no result.json under empty");
    assert_contains(coldread("report", "empty", "--format", "pdf")->err, "junit, tap");
    fake_run("one");
    assert_contains(run_shell("$COLDREAD report one --format csv >/dev/full")->err, "disk is full");
}
