/* Subtests, figures and output of commands, in each report and in `compare`. */
#include <math.h>

#include "tests/runner/results/fixture.h"
#include "tests/support/process.h"

static Outcome *report_on_suite(void)
{
    fake_run("one", .subtests = "pfsku", .verdict = "fail", .reason = "t1 failed", .rate = 1500);
    test_write("one/output/1.out", "```\n" HOSTILE_TEXT "\nok 99\n");
    test_write("one/output/1.err", "last words");
    Outcome *outcome = coldread("report", "one");
    assert_status(outcome, 1);
    return outcome;
}

TEST(junit_has_a_case_for_each_subtest)
{
    report_on_suite();
    assert_valid_junit("one/junit.xml");
    ck_assert_str_eq(xpath("one/junit.xml",
                           "concat(/*/@tests, /*/@failures, count(//testcase), "
                           "count(//failure), //testsuite[2]/@tests, //testsuite[2]/@skipped)"),
                     "626252");
    assert_contains(xpath("one/junit.xml", "string(//*[@name='g0/suite/t1']/failure)"),
                    "expected 2");
    ck_assert_str_eq(xpath("one/junit.xml", "string(//*[@name='g0/suite/t2']/skipped/@message)"),
                     "skipped: no swap");
    assert_contains(xpath("one/junit.xml", "string(//*[@name='g0/suite/t3']/skipped/@message)"),
                    "known failure: </script>");
}

TEST(prove_counts_each_subtest)
{
    report_on_suite();
    Outcome *outcome = run_program("prove", "--exec", "cat", "one/report.tap");
    assert_contains(outcome->out, "Tests: 6 Failed: 2");
    assert_contains(outcome->out, "Failed tests:  1, 3");
    assert_contains(outcome->out, "TODO passed:   6");
    assert_contains(outcome->out, "1 skipped subtest");
    assert_lacks(outcome->out, "Parse errors");
}

TEST(an_allowed_failure_covers_its_subtests)
{
    fake_run("night/a", .repeat = 1, .subtests = "pf", .verdict = "fail");
    test_write(
        "night/matrix.json",
        "{\"format\": 1, \"cells\": [{\"kernel\": \"debian:6.18\", \"scheduler\": \"default\", "
        "\"topology\": \"default\", \"scenario\": \"noisy\", \"allow_failure\": true}]}");
    assert_status(coldread("report", "night"), 0);
    ck_assert_str_eq(xpath("night/junit.xml", "concat(/*/@failures, count(//failure))"), "00");
    assert_status(run_program("prove", "--exec", "cat", "night/report.tap"), 0);
}

TEST(every_report_has_the_output_and_the_figure)
{
    const char *terminal = report_on_suite()->out, *markdown = test_read("one/summary.md");
    assert_contains(terminal, "last words");
    assert_lacks(terminal, "\x1b");
    const char *texts[] = {markdown, test_read("one/report.tap"),
                           xpath("one/junit.xml", "string(//testcase)")};
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++) {
        assert_contains(texts[i], "suite in g0 (./suite) exited with status 1");
        assert_contains(texts[i], "last words");
        assert_contains(texts[i], "command.rate of g0: 1500 ops/s");
    }
    assert_contains(markdown, "\n````text\n```\n");
    assert_contains(markdown, "| **fail** | noisy | g0/suite/t1 |");
    assert_contains(markdown, "| skip | noisy | g0/suite/t2 | no swap |");
    assert_contains(test_read("one/metrics.csv"), ",command.rate,,reported,ops/s,1500,");
}

TEST(the_page_opens_on_the_failed_subtest)
{
    test_write("one/postmortem.txt", "no task is waiting for a CPU\n");
    report_on_suite();
    ck_assert(g_str_has_prefix(browse("one/report.html", "commandsOfRun", FALSE),
                               "subtests output expectations figures summary pressure"));
}

TEST(output_comes_only_from_the_runs_folder)
{
    test_write("secret", "for nobody\n");
    test_write("one/result.json", "{\"format\": 1, \"verdict\": \"fail\", \"commands\": "
                                  "[{\"failed\": true, \"stdout\": \"../secret\"}]}");
    const char *text = coldread("report", "one", "--format", "tap")->out;
    assert_contains(text, "never ended");
    assert_lacks(text, "for nobody");
}

/* Five runs a side, which spread by 3%. */
static Outcome *compare_rates(double old, double new)
{
    static const double noise[] = {0.96, 0.98, 1, 1.02, 1.04};
    for (guint i = 0; i < G_N_ELEMENTS(noise); i++) {
        fake_run(test_format("old/%u", i), .rate = old * noise[i], .iterations = 1e6 * noise[i],
                 .cgroups = 20);
        fake_run(test_format("new/%u", i), .rate = new *noise[4 - i], .iterations = 1e6 * noise[i],
                 .cgroups = 20);
    }
    return coldread("compare", "old", "new");
}

TEST(compare_follows_a_commands_figure)
{
    Outcome *outcome = compare_rates(2000, 1700);
    assert_status(outcome, 1);
    assert_contains(outcome->out, "1699 ops/s");
    assert_status(compare_rates(0.02, 0.017), 1);
    assert_status(compare_rates(2000, 1950), 0);
    outcome = compare_rates(1700, 2000);
    assert_status(outcome, 0);
    assert_contains(outcome->out, "improvement");
}

TEST(a_figure_that_vanishes_is_a_doubt)
{
    Outcome *outcome = compare_rates(2000, NAN);
    assert_status(outcome, 77);
    assert_contains(outcome->out,
                    "command.rate of g0 in noisy is absent from 5 of 5 runs on the new side");
    assert_status(compare_rates(NAN, 2000), 0);
}
