/* How a scheduler gets through the verifier, or does not, and what that is found to cost. */
#include "tests/support/host.h"
#include "tests/vm/sched/kernels.h"

#define LIMIT 1000000

#define load_laborious(...)                                                                        \
    run_scenario("load-only", "--scheduler", test_scheduler("slow_to_verify"), __VA_ARGS__)

static double verifier_figure(const Outcome *outcome, const char *name)
{
    return json_number(outcome->result, "system metrics verifier.%s value", name);
}

SCX_TEST(the_verifiers_work_is_measured_for_each_program)
{
    Outcome *outcome = load_laborious("-k", param, "--scheduler-arg", "rounds=5000");
    assert_verdict(outcome, "pass");
    /* A round is an addition and a jump, and perhaps a load of the limit and a move. */
    double instructions = verifier_figure(outcome, "laborious_enqueue.instructions");
    assert_between(instructions, 2 * 5000, 6 * 5000);
    assert_between(verifier_figure(outcome, "laborious_quiescent.instructions"), 2, 50);
    ck_assert_double_eq(verifier_figure(outcome, "instructions"), instructions);
    ck_assert_double_eq(verifier_figure(outcome, "headroom"), LIMIT - instructions);
    assert_contains(outcome->out, "the largest of 10 programs is laborious_enqueue");

    double us = verifier_figure(outcome, "laborious_enqueue.elapsed");
    ck_assert_double_gt(us, 0);
    ck_assert_double_gt(verifier_figure(outcome, "elapsed"), us);
    ck_assert_double_lt(verifier_figure(outcome, "elapsed"),
                        json_number(outcome->result, "scheduler history[0] load_us"));
}

SLOW_TEST(a_bound_on_a_program_is_judged)
{
    Outcome *outcome = run_scenario("duration: 100ms\ncgroups: {a: {}}\nexpect:\n"
                                    "- {metric: verifier.laborious_enqueue.instructions, max: 99}\n"
                                    "- {metric: verifier.laborious_tick.instructions, max: 99}\n"
                                    "- {metric: verifier.missing.instructions, max: 99}\n",
                                    "--scheduler", test_scheduler("slow_to_verify"));
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "verifier.laborious_enqueue.instructions");
    assert_lacks(outcome_reasons(outcome), "laborious_tick");
    assert_reason(outcome, "the scheduler has no such program");
}

TEST(there_is_nothing_to_load_without_a_scheduler)
{
    Outcome *outcome = run_scenario("load-only");
    assert_verdict(outcome, "skip");
    assert_cause(outcome, "requirement-unmet", "scheduler");
}

SLOW_TEST(compare_flags_a_shrinking_headroom)
{
    const char *const sides[][2] = {{"old", "rounds=1000"}, {"new", "rounds=150000"}};
    for (guint i = 0; i < 3 * G_N_ELEMENTS(sides); i++)
        assert_status(coldread("run", "load-only", "--scheduler", test_scheduler("slow_to_verify"),
                               "--scheduler-arg", sides[i % 2][1], "--into",
                               test_format("%s/%u", sides[i % 2][0], i / 2)),
                      0);
    Outcome *worse = coldread("compare", "old", "new");
    test_report("%s", worse->out);
    assert_status(worse, 1);
    ck_assert(g_regex_match_simple("^regression .* verifier\\.headroom ", worse->out,
                                   G_REGEX_MULTILINE, 0));
    assert_status(coldread("compare", "new", "old", "--metric", "verifier.*"), 0);
}

SLOW_TEST_EACH(a_scheduler_in_the_verifier_is_waited_for, SCX_KERNELS)
{
    Outcome *outcome =
        load_laborious("-k", param, "--scheduler-arg", "rounds=150000", "--scheduler-arg",
                       "in_every_operation=true", "--hang-timeout", "4s");
    assert_verdict(outcome, "pass");
    double load_us = json_number(outcome->result, "scheduler history[0] load_us");
    test_report("it took %.1f s to load", load_us / 1e6);
    if (load_us < 2 * 4e6)
        test_skip("this host loads the scheduler before the timeout");
    assert_contains(outcome->err, "waiting for the verifier");
}

SLOW_TEST_EACH(a_program_that_is_too_complex_is_named_with_its_loop, "default", "debian:7.3")
{
    Outcome *outcome = load_laborious("-k", param, "--scheduler-arg", "rounds=1000000");
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "the verifier rejected laborious_enqueue at slow_to_verify.bpf.c:");
    assert_reason(outcome, "BPF program is too large");
}

SLOW_TEST_EACH(a_refusal_quotes_the_kernels_log, "default", "debian:7.3")
{
    Outcome *outcome =
        run_scenario("load-only", "-k", param, "--append", "isolcpus=1", "--scheduler", "fifo");
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "the kernel logged: sched_ext: Not compatible with \"isolcpus=\"");
    ck_assert_msg(!strstr(outcome->err, "could not be stopped"), "%s", outcome->err);
}
