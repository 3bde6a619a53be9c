#include <math.h>
#include <string.h>

#include "runner/results/history/trend.h"
#include "tests/runner/results/fixture.h"
#include "tests/support/process.h"

TEST(each_record_gets_its_trend)
{
    static const struct {
        const char *marks, *trend; /* the kind, the first bad night and the last good one */
    } cases[] = {
        {"p", "steady -1 -1"},
        {"pfpp", "steady -1 -1"},
        {"pfs", "steady -1 -1"},
        {"ppbp", "steady -1 -1"},
        {"f", "newly failing 0 -1"},
        {"pppf", "newly failing 3 2"},
        {"pb.sf", "newly failing 4 0"},
        {"ppb", "newly failing 2 1"},
        {"pp?", "newly failing 2 1"},
        {"..?", "newly failing 2 -1"},
        {"pfppppppppppf", "newly failing 12 11"},
        {"pff", "still failing 1 0"},
        {"pfb.f", "still failing 1 0"},
        {"ff", "still failing 0 -1"},
        {"pbb", "still failing 1 0"},
        {"p.?", "still failing 1 0"},
        {"pfpfpfff", "still failing 5 4"},
        {"pffp", "fixed 1 0"},
        {"pfbp", "fixed 1 0"},
        {"pmfffp", "fixed 1 0"},
        {"ppm", "flaky 2 1"},
        {"pmpp", "flaky 1 0"},
        {"pfpf", "flaky 1 0"},
        {"ppfpfpp", "flaky 2 1"},
        {"fppppppppppfpf", "flaky 11 10"},
        {"pmpppppppppp", "steady -1 -1"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        Trend trend = trend_of(cases[i].marks);
        ck_assert_str_eq(test_format("%s: %s %d %d", cases[i].marks, trend_kind_names[trend.kind],
                                     trend.first_bad, trend.last_good),
                         test_format("%s: %s", cases[i].marks, cases[i].trend));
    }
}

static FakeRun run_on(guint day, const char *scenario, char mark)
{
    return (FakeRun){.repeat = 1,
                     .kernel = "next",
                     .scenario = scenario,
                     .verdict = mark == 'f' ? "fail" : "pass",
                     .started = test_format("2026-01-%02uT03:00:00Z", day),
                     .release = test_format("6.19-rc%u", day)};
}

/* The folders' names are not in the order of the nights. Tonight is nights/a. */
static void write_nights(void)
{
    static const char *const records[][2] = {
        {"calm", "ppppp"}, {"mended", "ppffp"}, {"fresh", "ppppf"}, {"moody", "pfpfp"}};
    static const char *const subtests[] = {"ppk", "fpk", "fpk", "fpk", "ffk"};
    for (guint day = 1; day <= 5; day++) {
        const char *night = test_format("nights/%c", 'f' - day);
        for (guint i = 0; i < G_N_ELEMENTS(records); i++)
            fake_run_write(test_format("%s/shard-%u/%s", night, i % 2, records[i][0]),
                           run_on(day, records[i][0], records[i][1][day - 1]));
        FakeRun suite = run_on(day, "suite", day > 1 ? 'f' : 'p');
        suite.subtests = subtests[day - 1];
        suite.rate = day == 3 ? NAN : 100.0 * day;
        fake_run_write(test_format("%s/shard-0/suite", night), suite);
    }
}

#define SUMMARY "against 4 earlier nights: 2 newly failing, 1 fixed, 1 flaky, 3 still failing"

TEST(every_report_leads_with_what_is_new)
{
    write_nights();
    Outcome *outcome = coldread("report", "nights/a", "--history", "nights");
    assert_status(outcome, 1);
    ck_assert(g_str_has_prefix(
        outcome->out, SUMMARY
        "\n"
        "newly failing  next/default/default/fresh\n"
        "               first bad 2026-01-05 on 6.19-rc5, last good 2026-01-04 on 6.19-rc4\n"
        "newly failing  next/default/default/suite: g0/suite/t1\n"));
    assert_contains(outcome->out, "fixed          next/default/default/mended\n"
                                  "               first bad 2026-01-03 on 6.19-rc3, last good "
                                  "2026-01-02 on 6.19-rc2; bad on 2 of 3");
    assert_contains(outcome->out, "no good night before it; bad on 5 of 5 nights; a known failure");
    assert_lacks(outcome->err, "warning");

    const char *markdown = test_read("nights/a/summary.md");
    ck_assert(g_str_has_prefix(strstr(markdown, "###"), "### What is new\n\nTonight " SUMMARY));
    assert_contains(markdown,
                    "| flaky | next/default/default/moody | first bad 2026-01-02 on 6.19-rc2");
    ck_assert_str_eq(browse("nights/a/report.html", "news", FALSE),
                     "newly failing,newly failing,fixed,flaky,still failing,still failing,still "
                     "failing; 100 ops/s,200 ops/s,–,400 ops/s,500 ops/s");
}

TEST(nights_can_be_named_in_many_ways)
{
    write_nights();
    for (const char *const *words =
             (const char *const[]){
                 "nights/a --history nights/*", "nights/a/* --history nights/*/shard-*",
                 "--history nights nights/a",
                 "--history=nights/e --history nights/d nights/a --history nights/b nights/c",
                 "nights", "nights/b nights/a --history nights", NULL};
         *words; words++)
        assert_contains(run_shell("$COLDREAD report %s -o out", *words)->out, SUMMARY);
}

static void write_matrix(const char *dir, const char *started, const char *verdict, guint repeats)
{
    const char *cell = "{\"kernel\": \"debian:6.18\", \"scheduler\": \"default\", \"topology\": "
                       "\"default\", \"scenario\": \"noisy\", \"repeat\"";
    test_write(
        test_format("%s/matrix.json", dir),
        test_format("{\"format\": 1, \"cells\": [%s: 1}, %s: 2}, %s: 3}]}", cell, cell, cell));
    for (guint repeat = 1; repeat <= repeats; repeat++)
        fake_run(test_format("%s/%u", dir, repeat), .repeat = repeat, .verdict = verdict,
                 .started = started);
}

TEST(two_nights_given_together_are_not_mixed)
{
    write_matrix("good", "2026-01-01T03:00:00Z", "pass", 3);
    write_matrix("bad", "2026-01-01T03:05:00Z", "fail", 3);
    Outcome *outcome = coldread("report", "bad", "good");
    assert_status(outcome, 1);
    assert_contains(outcome->out, "FAIL 3/3");
    assert_contains(outcome->out, "1 newly failing");
    assert_contains(outcome->out, "first bad 2026-01-01 03:05:00");

    /* Only --history takes a failure out of the exit code. */
    write_matrix("mended", "2026-01-02T03:00:00Z", "pass", 3);
    outcome = coldread("report", "bad", "mended");
    assert_status(outcome, 1);
    assert_contains(outcome->out, "1 fixed");
    assert_status(coldread("report", "mended", "--history", "bad"), 0);

    /* An earlier night does not fill the gaps of a later one. */
    write_matrix("short", "2026-01-03T03:00:00Z", "pass", 2);
    assert_status(coldread("report", "good", "short"), 3);

    write_matrix("shard", "2026-01-01T03:10:00Z", "pass", 1);
    assert_contains(coldread("report", "bad", "shard")->out, "FAIL 3/4");
}

TEST(a_damaged_night_is_named_and_costs_only_itself)
{
    write_nights();
    test_write("nights/b/shard-0/fresh/result.json", "{\"format\": 1, \"verd");
    test_write("nights/e/matrix.json", "{\"format\": 1, \"cells\": [");
    fake_run_write("nights/later/calm", run_on(9, "calm", 'f'));
    Outcome *outcome = coldread("report", "nights/a", "--history", "nights");
    assert_status(outcome, 1);
    const char *texts[] = {outcome->err, test_read("nights/a/summary.md"),
                           test_read("nights/a/report.html")};
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++) {
        assert_contains(texts[i],
                        "nights/b/shard-0/fresh/result.json: it is not a whole JSON object");
        assert_contains(texts[i],
                        "nights/e is left out of the history: cannot read nights/e/matrix.json");
        assert_contains(texts[i], "nights/later is left out of the history: it began after");
    }
    assert_contains(outcome->out,
                    "first bad 2026-01-05 on 6.19-rc5, last good 2026-01-03 on 6.19-rc3");

    outcome = coldread("report", "nights/a", "--history", "nowhere");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "nowhere is not a folder");
    assert_contains(coldread("report", "nights/a", "--history", "nights/a")->out,
                    "against 0 earlier nights");
}

TEST(a_scheduler_that_does_not_load_is_still_the_same_test)
{
    test_write("old/result.json",
               "{\"format\": 1, \"verdict\": \"pass\", \"scenario\": \"s\", \"scheduler\": "
               "{\"path\": \"/a/mine.bpf.o\", \"name\": \"clever\"}}");
    test_write("new/result.json", "{\"format\": 1, \"verdict\": \"fail\", \"scenario\": \"s\", "
                                  "\"scheduler\": {\"path\": \"/b/mine.bpf.o\", \"name\": null}}");
    assert_contains(coldread("report", "new", "--history", "old")->out,
                    "unknown/mine/default/s\n               first bad tonight, last good old\n");
}
