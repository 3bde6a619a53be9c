/* The figures themselves, on every stock kernel. */
#include "tests/support/process.h"

#define SOME "cgroups[path=%s] psi cpu.some "

/* One boot answers everything that does not need its own. */
static const char scenario[] =
    "machine: {cpus: 3}\n"
    /* So that the kernel's own threads and the agent leave the lone spinner alone. */
    "kernel_args: isolcpus=1 rcu_nocbs=1\n"
    "root: outer/inner\n"
    "duration: 3s\n"
    "cgroups:\n"
    "  crowd: {set: {cpuset.cpus: 0}, work: [{kind: spin, count: 3}]}\n"
    "  alone: {set: {cpuset.cpus: 1}, work: [{kind: spin}]}\n"
    "  pair: {set: {cpuset.cpus: 2}}\n"
    "  pair/light: {set: {cpu.weight: 100}, work: [{kind: spin}]}\n"
    "  pair/heavy: {set: {cpu.weight: 300}, work: [{kind: spin}]}\n"
    "  blind: {set: {cgroup.pressure: 0, cpuset.cpus: 0},\n"
    "          work: [{run: cat /proc/self/cgroup}]}\n"
    "  twice: {}\n"
    "steps:\n"
    "  - {at: 1s, phase: later, remove: twice}\n"
    "  - {at: 2s, create: twice}\n";

static void assert_rises_at_every_freeze(const Outcome *run)
{
    JsonNode *samples = outcome_samples(run);
    ck_assert_uint_ge(json_length(samples, "%s", ""), 20);
    for (guint i = 1; i < json_length(samples, "%s", ""); i++) {
        double grown = json_number(samples, "[%u] cgroups[path=crowd] stall_us cpu.some", i) -
                       json_number(samples, "[%u] cgroups[path=crowd] stall_us cpu.some", i - 1);
        double passed =
            json_number(samples, "[%u] t_us", i) - json_number(samples, "[%u] t_us", i - 1);
        assert_between(grown, passed > 0, passed + 1);
    }
}

static void assert_totals_equal_the_guests(const Outcome *run)
{
    static const char *const paths[] = {".", "crowd", "alone", "pair", "pair/light", "pair/heavy"};
    for (guint i = 0; i < G_N_ELEMENTS(paths); i++)
        ck_assert_double_eq(
            json_number(run->result, SOME "kernel_total_us", paths[i]),
            json_number(run->result, "verify guest[path=%s] total_us cpu.some", paths[i]));
    ck_assert_double_gt(json_number(run->result, SOME "kernel_total_us", "crowd"), 2.5e6);
    ck_assert(json_truth(run->result, "verify readers_compared"));
}

static void assert_two_rows(const Outcome *run)
{
    guint last = json_length(run->result, "cgroups") - 1;
    ck_assert_str_eq(json_text(run->result, "cgroups[%u] path", last), "twice");
    ck_assert_double_gt(json_number(run->result, "cgroups[%u] serial", last),
                        json_number(run->result, "cgroups[path=twice] serial"));
    ck_assert(json_truth(run->result, "cgroups[path=twice] complete"));
    assert_between(json_number(run->result, "cgroups[%u] born_us", last), 2e6, 3e6);
}

TEST_EACH(shares_and_totals, STOCK_KERNELS)
{
    Outcome *run = run_scenario(scenario, "-k", param, "--verify");
    assert_verdict(run, "pass");
    JsonNode *result = run->result;
    double crowd = json_number(result, SOME "share", "crowd"),
           alone = json_number(result, SOME "share", "alone");
    double light = json_number(result, SOME "share", "pair/light"),
           heavy = json_number(result, SOME "share", "pair/heavy");
    test_report("three spinners %.3f, one %.3f, weights %.3f and %.3f", crowd, alone, light, heavy);
    assert_between(crowd, 0.95, 1);
    assert_between(alone, 0, 0.05);
    assert_between(light, 0.68, 0.82);
    assert_between(heavy, 0.18, 0.33);
    assert_rises_at_every_freeze(run);
    assert_totals_equal_the_guests(run);
    assert_two_rows(run);

    assert_between(json_number(result, SOME "phases later share", "crowd"), 0.99, 1.0001);
    ck_assert_double_eq_tol(json_number(result, SOME "per_cpu_us[0]", "crowd"),
                            json_number(result, SOME "stall_us", "crowd"), 2);
    assert_between(json_number(result, SOME "avg10_max", "crowd"), 5, 35);
    assert_between(json_number(result, "system psi cpu.some share"), 0.55, 0.8);
    ck_assert_str_eq(json_text(result, "worst cpu.some path"), "crowd");

    ck_assert(json_is_null(result, SOME, "blind"));
    assert_contains(json_text(result, "cgroups[path=blind] absent cpu.some"), "cgroup.pressure");
    ck_assert(json_is_null(result, "cgroups[path=crowd] psi irq.full"));
    assert_contains(json_text(result, "absent irq.full"), "CONFIG_IRQ_TIME_ACCOUNTING");
    ck_assert_str_eq(outcome_file(run, json_text(result, "commands[0] stdout")),
                     "0::/outer/inner/blind\n");
    assert_contains(run->out, "    heavy");
    assert_lacks(run->out, "\033");
}

static void check_long_stall(const char *kernel)
{
    Outcome *run = run_scenario("machine: {cpus: 1}\nduration: 10.6s\nfreeze_every: 3s\n"
                                "cgroups: {crowd: {work: [{kind: spin, count: 3, for: 10s}]}}\n"
                                "steps: [{at: 1s, pause: 35s}]\n",
                                "-k", kernel, "--verify");
    assert_verdict(run, "pass");
    double stall_us = json_number(run->result, SOME "stall_us", "crowd");
    test_report("%.0f us of stall", stall_us);

    /* The stall is unbroken while the workers spin. How long they then take to exit is up to the
     * host, but it ends before the run does. */
    JsonNode *samples = outcome_samples(run);
    guint spinning = 0;
    while (json_number(samples, "[%u] t_us", spinning + 1) < 10e6)
        spinning++;
    double spun_us = json_number(samples, "[%u] t_us", spinning);
    ck_assert_double_gt(spun_us, 7e6);
    assert_between(json_number(samples, "[%u] cgroups[path=crowd] stall_us cpu.some", spinning),
                   spun_us - 0.1e6, spun_us + 1);
    assert_between(stall_us, 9.9e6, 10.5e6);

    /* The kernel also counted the workers' start-up. From time 0, on one CPU, the two figures agree
     * but for the kernel's rounding of busy time to ticks. */
    double before_us = json_number(samples, "[0] cgroups[path=crowd] kernel_total_us cpu.some");
    assert_between(json_number(run->result, SOME "kernel_total_us", "crowd") - before_us,
                   stall_us - 10e3, stall_us + 10e3);
    assert_between(json_number(run->result, "duration_us"), 10.6e6, 12e6);
    ck_assert_double_gt(json_number(run->result, "wall_us"), 45e6);
}

TEST(ten_seconds_of_stall_and_a_long_freeze)
{
    check_long_stall("default");
}

SLOW_TEST_EACH(ten_seconds_of_stall_and_a_long_freeze_elsewhere, "debian:6.1", "debian:6.12",
               "debian:7.3")
{
    check_long_stall(param);
}

static void check_psi_off(const char *kernel)
{
    Outcome *run = run_scenario("duration: 300ms\nkernel_args: psi=0\n"
                                "cgroups: {crowd: {work: [{kind: spin, count: 3}]}}\n",
                                "-k", kernel);
    assert_verdict(run, "pass");
    ck_assert(json_is_null(run->result, SOME, "crowd"));
    ck_assert(json_is_null(run->result, "system psi io.some"));
    ck_assert(json_is_null(outcome_samples(run), "[-1] cgroups[path=crowd] stall_us cpu.some"));
    assert_contains(json_text(run->result, "absent cpu.some"), "psi=0");
}

TEST(psi_off_is_absent_not_zero)
{
    check_psi_off("default");
}

SLOW_TEST_EACH(psi_off_is_absent_not_zero_elsewhere, "debian:6.1", "debian:6.12", "debian:7.3")
{
    check_psi_off(param);
}

TEST(time_goes_on_while_every_cpu_idles)
{
    Outcome *run = run_scenario("duration: 2s\ncgroups: {idle: {}}\n");
    assert_verdict(run, "pass");
    JsonNode *samples = outcome_samples(run);
    for (guint i = 1; i < json_length(samples, "%s", ""); i++)
        ck_assert_double_gt(json_number(samples, "[%u] t_us", i),
                            json_number(samples, "[%u] t_us", i - 1));
    ck_assert_double_le(json_number(run->result, "duration_us"),
                        json_number(run->result, "wall_us"));
    ck_assert_double_eq(json_number(run->result, SOME "stall_us", "idle"), 0);
}

/* The reader passes over a group whose aggregator is not queued, as it is not from about 4 s after
 * its last task. A stall that it missed would be counted later, and so in the wrong phase. */
SLOW_TEST_EACH(a_dormant_cgroup_is_seen_to_wake_at_once, STOCK_KERNELS)
{
    Outcome *run =
        run_scenario("machine: 2\nduration: 10s\n"
                     "cgroups: {late: {set: {cpuset.cpus: 1}}}\n"
                     "steps:\n"
                     "  - {at: 500ms, start: {late: {kind: spin, count: 3, name: first}}}\n"
                     "  - {at: 1200ms, phase: early}\n"
                     "  - {at: 1700ms, phase: ending, stop: first}\n"
                     "  - {at: 2500ms, phase: asleep}\n"
                     "  - {at: 8500ms, phase: waking, start: {late: {kind: spin, count: 3}}}\n"
                     "  - {at: 9300ms, phase: again}\n",
                     "-k", param, "--verify");
    assert_verdict(run, "pass");
    assert_between(json_number(run->result, SOME "phases early share", "late"), 0.95, 1);
    assert_between(json_number(run->result, SOME "phases asleep share", "late"), 0, 0);
    assert_between(json_number(run->result, SOME "phases again share", "late"), 0.95, 1);
}
