/* Real runs in a folder that is used again, and that holds files of the user's. */
#include "tests/support/process.h"

#define RUN "out/default/x"

#define BRIEF "{name: x, duration: 100ms, cgroups: {%s: {}}}"

static char *files_in(const char *folder)
{
    return g_strchomp(
        run_shell("cd %s && find . -type f | cut -c3- | LC_ALL=C sort | xargs", folder)->out);
}

TEST(a_killed_run_is_replaced_and_another_scenario_replaces_nothing)
{
    test_write("s.yaml", "{name: x, duration: 60s, steps: [{at: 100ms, snapshot: early}],"
                         " cgroups: {a: {work: [{run: 'while echo hi; do sleep 0.1; done'}]}}}");
    Outcome *outcome =
        run_shell("$COLDREAD run s.yaml -k default -o out & run=$!\n"
                  "until [ -e " RUN
                  "/snapshots/early.snapshot ]; do kill -0 $run || exit 99; sleep 0.02; done\n"
                  "kill -9 $run; wait $run");
    assert_status(outcome, 137);
    test_write(RUN "/output/thesis.txt", "mine");
    test_write("s.yaml", test_format(BRIEF, "edited"));
    assert_status(coldread("run", "s.yaml", "-k", "default", "-o", "out"), 0);
    ck_assert_str_eq(files_in(RUN), ".coldread-reports .coldread-run console.log output/thesis.txt "
                                    "perfetto.json result.json samples.jsonl scenario.yaml");

    test_write("other.yaml", test_format(BRIEF, "other"));
    outcome = coldread("run", "other.yaml", "-k", "default", "-o", "out", "-q");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "goes to " RUN "-2");
    ck_assert(json_find(json_load(RUN "/result.json"), "cgroups[path=edited]"));
    ck_assert(json_find(json_load(RUN "-2/result.json"), "cgroups[path=other]"));

    /* It keeps that folder, or its old result would stay in the reports. */
    assert_status(run_shell("rm s.yaml"), 0);
    test_write("other.yaml", test_format(BRIEF, "again"));
    assert_status(coldread("run", "other.yaml", "-k", "default", "-o", "out"), 0);
    ck_assert(json_find(json_load(RUN "/result.json"), "cgroups[path=edited]"));
    ck_assert(json_find(json_load(RUN "-2/result.json"), "cgroups[path=again]"));
}

TEST(every_command_refuses_a_clash_before_it_boots)
{
    static const char *const cases[][2] = {
        {"run s.yaml -k default -o out", "out/summary.md"},
        {"run s.yaml -k default -o out", RUN "/perfetto.json"},
        {"run noisy-neighbour s.yaml -k default -o out", RUN "/console.log"},
        {"run s.yaml -k default --into out", "out/result.json"},
        {"exec -k default -o out true", "out/result.json"},
        {"exec -k default --share-rw . -o out true", "out/samples.jsonl"},
        {"debug s.yaml -k default -o out -c quit", "out/scenario.yaml"},
        {"matrix m.yaml -o out", "out/metrics.csv"},
        {"matrix m.yaml -o out", "out/default/default/default/x/result.json"},
        {"compare default default --run s.yaml --in out", "out/report.html"},
    };
    test_write("s.yaml", test_format(BRIEF, "a"));
    test_write("m.yaml", "{kernels: default, scenarios: s.yaml}");
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        test_write(cases[i][1], "mine");
        Outcome *outcome = run_shell("$COLDREAD %s", cases[i][0]);
        assert_status(outcome, 2);
        assert_contains(outcome->err, test_format("%s is in the way", cases[i][1]));
        ck_assert_str_eq(run_shell("find out -type f -exec cat {} + && rm -r out")->out, "mine");
    }
}

SLOW_TEST(runs_side_by_side_share_their_reports)
{
    for (guint i = 1; i <= 3; i++)
        test_write(test_format("%u.yaml", i), "{duration: 100ms, cgroups: {a: {}}}");
    assert_status(run_shell("seq 3 | xargs -P 3 -I {} $COLDREAD run {}.yaml -k default -o out"), 0);
    assert_contains(test_read("out/summary.md"), "3 pass.");
}
