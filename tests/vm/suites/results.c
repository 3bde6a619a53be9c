/* Commands with results and figures of their own. */
#include "tests/runner/results/fixture.h"
#include "tests/support/process.h"

static Outcome *run_work(const char *heading, const char *work)
{
    return run_scenario(test_format("%s\ncgroups:\n  t:\n    work:\n%s", heading, work));
}

TEST(a_run_ends_when_its_commands_have_and_judges_their_figures)
{
    Outcome *run =
        run_work("duration: until-done\n"
                 "timeout: 2min\n"
                 "steps: [{at: 100ms, every: 1s, run: 'true'}, {at: 2s, name: late, run: 'true'}]\n"
                 "expect:\n"
                 "  - {metric: command.time, min: 499ms, max: 0.501}\n"
                 "  - {metric: command.rate, min: 10 ops/s, max: 10}\n"
                 "  - {metric: command.served, min: 7, max: 7}\n"
                 "  - {metric: command.bench.elapsed, min: 1s}",
                 "      - {kind: bursty}\n"
                 "      - run: trap 'echo served 7; exit' TERM; sleep 1000 & wait\n"
                 "        background: true\n"
                 "        metrics: {served: {regex: 'served (\\d+)'}}\n"
                 "      - name: bench\n"
                 "        run: sleep 1; echo Time 0.5 >&2; echo '[4, 6]' >/tmp/r\n"
                 "        metrics:\n"
                 "          time: {regex: 'Time (\\S+)', unit: s}\n"
                 "          rate: {json: '*', file: /tmp/r, unit: ops/s, combine: sum}\n"
                 "          gone: {json: a, file: /tmp/none}\n"
                 "      - name: suite\n"
                 "        run: printf '1..3\\nok 1 a\\nnot ok 2 b\\nok 3 c\\n'; exit 1\n"
                 "        results: tap\n"
                 "        known_failures: {b: it is so, c: }\n");
    JsonNode *result = run->result;
    assert_verdict(run, "pass");
    assert_fits_schema("result",
                       (const char *[]){test_format("%s/result.json", run->folder), NULL});
    assert_between(json_number(result, "duration_us"), 2e6, 119e6);
    ck_assert_int_eq(json_number(result, "commands[name=late] status"), 0);
    assert_between(json_number(result, "cgroups[path=t] metrics command.elapsed value"), 1e6,
                   json_number(result, "duration_us"));
    ck_assert_str_eq(json_text(result, "metric_info command.rate better"), "higher");
    ck_assert(json_is_null(result, "cgroups[path=t] metrics command.gone"));
    assert_contains(json_text(result, "cgroups[path=t] absent command.gone"), "/tmp/none");
    ck_assert_str_eq(outcome_file(run, "output/2-file-tmp-r"), "[4, 6]\n");
    ck_assert(!json_truth(result, "commands[name=suite] failed"));
    assert_contains(run->out, "1 passed, 1 failed as known, 1 passed though known to fail");
}

TEST(each_way_to_fail_has_its_reason)
{
    Outcome *run = run_work(
        "duration: until-done\ntimeout: 4s\nexpect: {metric: command.m, max: 5}",
        "      - {name: hangs, run: 'sleep 1000'}\n"
        "      - {name: bad, run: 'echo 1..1; echo not ok 1 a', results: tap}\n"
        "      - {name: short, run: 'echo 1..2; echo ok 1 a', results: tap}\n"
        "      - {name: mute, run: 'echo fine', results: tap, metrics: {m: {regex: 'm=(.*)'}}}\n"
        "      - {name: dies, run: 'echo not ok 1 a; exit 139', results: tap, known_failures: "
        "a}\n");
    assert_verdict(run, "fail");
    assert_cause(run, "command-timeout", "sleep 1000");
    assert_cause(run, "test-failed", "bad/a");
    assert_cause(run, "test-output", "short");
    assert_cause(run, "test-output", "mute");
    assert_cause(run, "command-status", "echo not ok 1 a; exit 139");
    assert_cause(run, "expectation-failed", "t command.m");
    assert_reason(run, "nothing matches the regex");
    ck_assert_str_eq(outcome_file(run, "output/4-mute.out"), "fine\n");
    ck_assert(json_is_null(run->result, "commands[name=hangs] elapsed_us"));
    for (guint i = 0; i < 5; i++)
        ck_assert(json_truth(run->result, "commands[%u] failed", i));
}

SLOW_TEST(perls_own_harness_is_understood)
{
    test_write("t.pl", "use Test::More;\n"
                       "subtest outer => sub { ok 1, 'a'; is 1, 2, 'b # c'; done_testing };\n"
                       "SKIP: { skip 'no disk', 1 }\n"
                       "TODO: { local $TODO = 'later'; ok 0, 'd' }\n"
                       "ok 0, 'e';\n"
                       "done_testing;\n");
    Outcome *run =
        run_work("duration: until-done\nuserland: host",
                 "      - {run: 'perl t.pl 2>&1', results: tap, known_failures: [outer/b*, e]}\n");
    assert_verdict(run, "pass");
    assert_contains(run->out, "1 passed, 1 skipped, 3 failed as known");
    ck_assert_str_eq(json_text(run->result, "commands[0] tests cases[1] name"), "outer/b # c");
    assert_contains(json_text(run->result, "commands[0] tests cases[1] diagnostics"),
                    "expected: '2'");
}
