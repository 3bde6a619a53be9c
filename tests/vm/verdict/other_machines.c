/* A guest that is not the machine asked for does not pass for it. */
#include "tests/support/process.h"

#define WORK "duration: 1s\ncgroups: {a: {work: [{kind: spin}]}}\n"

TEST(a_cpu_feature_that_cannot_be_had_is_a_skip)
{
    Outcome *outcome = run_scenario(
        WORK "machine: {paging: 5, cpu_features: [+sse4_1, +sgx, +pcid, -pcid]}", "--accel", "tcg");
    assert_verdict(outcome, "skip");
    ck_assert_str_eq(json_text(outcome->result, "reasons[0]"),
                     "the machine asks for CPU features that this QEMU cannot emulate: sgx");

    outcome = run_scenario(WORK "machine: {cpu_features: [+smapp]}");
    assert_verdict(outcome, "broken");
    assert_reason(outcome, "this QEMU knows no feature named smapp");
}

/* One boot, and then its saved VM. */
TEST(cpus_left_offline_must_be_meant)
{
    Outcome *outcome = run_scenario(WORK "kernel_args: maxcpus=1");
    assert_verdict(outcome, "skip");
    assert_reason(outcome, "with maxcpus=1 the guest came up with 1 of the machine's 2 CPUs");
    assert_cause(outcome, "machine-unavailable", "topology");
    ck_assert_double_eq(json_number(outcome->result, "machine cpus"), 1);
    ck_assert_double_eq(json_number(outcome->result, "machine cores"), 1);
    ck_assert_double_eq(json_number(outcome->result, "machine_asked cpus"), 2);

    outcome = run_scenario(WORK "kernel_args: maxcpus=1\nsteps: [{at: 0s, offline: \"1\"}]");
    assert_verdict(outcome, "pass");
    ck_assert_ptr_null(json_find(outcome->result, "machine_asked"));

    outcome = coldread("exec", "--append", "maxcpus=1", "--", "cat /sys/devices/system/cpu/online");
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "0\n");
    assert_contains(outcome->err,
                    "with maxcpus=1 the guest came up with 1 of the machine's 2 CPUs");
}

static const struct {
    const char *argument, *machine, *fact;
} limits[] = {
    {"nr_cpus=2", "4", "2 of the machine's 4 CPUs; drop"},
    {"nosmt", "smt-4",
     "2 of the machine's 4 CPUs; if that is meant, add the step {at: 0s, offline: \"1,3\"}"},
    {"numa=off", "{nodes: 2}", "1 of the machine's 2 NUMA nodes"},
    {"no5lvl", "{paging: 5}", "4 levels of paging, not 5"},
};

SLOW_TEST(each_limit_is_a_skip_by_its_name)
{
    for (guint i = 0; i < G_N_ELEMENTS(limits); i++) {
        Outcome *outcome = run_scenario(test_format(WORK "machine: %s", limits[i].machine),
                                        "--append", limits[i].argument, "--accel", "tcg");
        assert_verdict(outcome, "skip");
        assert_reason(outcome, test_format("with %s the guest came up with %s", limits[i].argument,
                                           limits[i].fact));
    }
}

SLOW_TEST(the_result_of_a_command_has_the_machine_that_ran_it)
{
    assert_status(
        coldread("exec", "--cpus", "4", "--append", "nr_cpus=2", "-o", "out", "--", "true"), 0);
    JsonNode *result = json_load(test_path("out/result.json"));
    ck_assert_double_eq(json_number(result, "machine cpus"), 2);
    ck_assert_double_eq(json_number(result, "machine_asked cpus"), 4);
    assert_contains(json_text(result, "warnings[0]"), "2 of the machine's 4 CPUs");
}
