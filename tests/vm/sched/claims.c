/* A suite skips the scenarios whose policies the scheduler does not claim. */
#include "tests/vm/sched/kernels.h"

/* The scenario cannot pass, so one that is judged fails. */
static const char *suite_that_needs(const char *policies)
{
    test_write("suite/needy.yaml",
               test_format("needs: [%s]\n"
                           "duration: 200ms\n"
                           "cgroups: {a: {work: [{kind: spin}]}}\n"
                           "expect: [{cgroup: a, metric: work.iterations, max: 0}]\n",
                           policies));
    return "./suite";
}

static void assert_skipped(const Outcome *outcome, const char *policies, gboolean booted)
{
    assert_verdict(outcome, "skip");
    assert_cause(outcome, "policy-unclaimed", policies);
    assert_contains(outcome->out, "which the scheduler does not claim");
    ck_assert(json_is_null(outcome->result, "boot_us") == !booted);
}

SCX_TEST(claims_come_from_the_operations)
{
    const char *suite = suite_that_needs("cgroup-weight, cgroup-max");
    assert_skipped(run_scenario(suite, "--scheduler", "vtime", "-k", param), "cgroup-max", TRUE);
}

TEST(what_is_known_without_a_guest_costs_no_boot)
{
    const char *suite = suite_that_needs("nice, low-latency");
    assert_skipped(run_scenario(suite, "--scheduler", "vtime"), "low-latency", FALSE);
    assert_skipped(run_scenario(suite, "--scheduler", "vtime", "--claims", "low-latency"), "nice",
                   FALSE);
    assert_skipped(run_scenario("suite/needy.yaml", "--claims", "none", "--skip-unclaimed"),
                   "nice,low-latency", FALSE);
}

SLOW_TEST(what_is_claimed_or_named_is_judged)
{
    const char *suite = suite_that_needs("cgroup-weight");
    Outcome *outcome = run_scenario(suite, "--scheduler", "vtime");
    assert_verdict(outcome, "fail");
    assert_contains(outcome->out, "is taken to claim cgroup-weight");

    assert_verdict(run_scenario(suite), "fail");
    assert_verdict(run_scenario(suite, "--scheduler", "fifo", "--claims", "all"), "fail");
    outcome = run_scenario(suite, "suite/needy.yaml", "--scheduler", "fifo");
    assert_verdict(outcome, "fail");
    assert_contains(outcome->out, "it was judged because it was named");
}

SLOW_TEST(a_matrix_gives_each_scheduler_its_claims)
{
    suite_that_needs("nice");
    test_write("m.yaml", "kernels: [default]\n"
                         "schedulers: [{path: fifo, claims: []}, {path: vtime, claims: [nice]}]\n"
                         "scenarios: [./suite, {path: suite/needy.yaml, name: named}]\n");
    assert_status(coldread("matrix", "m.yaml", "-j", "1", "-o", "out"), 1);
    const char *cases[][2] = {{"fifo/default/needy", "skip"},
                              {"fifo/default/named", "fail"},
                              {"vtime/default/needy", "fail"}};
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        JsonNode *result = json_load(test_format("out/default/%s/result.json", cases[i][0]));
        ck_assert_str_eq(json_text(result, "verdict"), cases[i][1]);
    }
}

/* fifo follows no quota and no share. */
SLOW_TEST_EACH(a_scenario_fails_without_its_policy, "quota-inherited", "quota-nested",
               "quota-affinity", "nested-weights", "weight-change", "nice-levels")
{
    Outcome *outcome = run_scenario(param, "--scheduler", "fifo");
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "cpu.usage");
}
