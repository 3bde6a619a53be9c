/* The kernel's own example, built from Debian's source package. */
#include "tests/support/upstream.h"
#include "tests/vm/sched/kernels.h"

static const char hotplug[] = "cgroups: {a: {work: [{kind: spin}]}}\n"
                              "duration: 10s\n"
                              "steps: [{at: 500ms, offline: last}]\n";

SLOW_TEST(runs_as_a_program_and_as_an_object)
{
    char *program = test_example_scheduler("6.12", "scx_simple");
    Outcome *outcome =
        run_scenario("oversubscribed", "-k", "small", "--scheduler", program, "--scheduler-arg=-f");
    assert_verdict(outcome, "pass");
    ck_assert_str_eq(json_text(outcome->result, "scheduler name"), "simple");
    assert_contains(outcome_file(outcome, "output/scheduler.out"), "local=");

    outcome = run_scenario("oversubscribed", "-k", "small", "--scheduler",
                           test_example_scheduler("6.12", "scx_simple.bpf.o"));
    assert_verdict(outcome, "pass");
    ck_assert_str_eq(json_text(outcome->result, "scheduler kind"), "object");

    /* It has no hotplug operations, so the kernel asks it to restart. */
    outcome = run_scenario(hotplug, "-k", "small", "--scheduler", program);
    assert_verdict(outcome, "pass");
    assert_contains(json_text(outcome->result, "warnings[0]"), "restart");
}
