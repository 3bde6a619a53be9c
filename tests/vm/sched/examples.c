/* The kernel's example schedulers load, as programs and as bare objects. */
#include "kernels/kernel.h"
#include "runner/base/text.h"
#include "tests/support/host.h"
#include "tests/support/upstream.h"
#include "tests/vm/sched/kernels.h"

#define SERIES "7.3"
#define KERNEL "debian:" SERIES

static const char *const busy = "duration: 1s\n"
                                "cgroups: {a: {work: [{kind: spin, count: 3}]}}\n"
                                "expect: [{cgroup: a, metric: work.iterations, min: 1}]\n";

static char *object_of(const char *name)
{
    return test_example_scheduler(SERIES, test_format("scx_%s.bpf.o", name));
}

static char *program_of(const char *name)
{
    return test_example_scheduler(SERIES, test_format("scx_%s", name));
}

static void assert_ran(const Outcome *outcome, const char *name)
{
    assert_verdict(outcome, "pass");
    ck_assert_str_eq(json_text(outcome->result, "scheduler name"), name);
    double instructions =
        json_number(outcome->result, "system metrics verifier.instructions value");
    double us = json_number(outcome->result, "system metrics verifier.elapsed value");
    ck_assert_double_gt(instructions, 0);
    ck_assert_double_gt(us, 0);
    test_report("%s: %.0f instructions at most, %.0f ms in all", name, instructions, us / 1000);
}

SLOW_TEST_EACH(a_program_loads, "simple", "central", "cpu0", "flatcg", "pair", "qmap", "sdt",
               "userland")
{
    assert_ran(run_scenario(busy, "-k", KERNEL, "--scheduler", program_of(param)), param);
}

SLOW_TEST_EACH(an_object_loads, "simple", "central", "cpu0", "flatcg", "sdt")
{
    assert_ran(run_scenario(busy, "-k", KERNEL, "--scheduler", object_of(param)), param);
}

/* Its kfuncs have other prototypes there, and its struct has members that the kernel lacks. */
SLOW_TEST_EACH(an_object_loads_on_an_older_kernel, "simple", "central")
{
    assert_ran(run_scenario(busy, "-k", "debian:6.18", "--scheduler", object_of(param)), param);
}

/* Linux 6.18 does not yet let a program allocate arena pages under a lock. */
SLOW_TEST(a_refusal_names_the_line_whoever_loads)
{
    for (const char *const *path = WORDS(object_of("sdt"), program_of("sdt")); *path; path++) {
        Outcome *outcome = run_scenario("load-only", "-k", "debian:6.18", "--scheduler", *path);
        assert_verdict(outcome, "fail");
        assert_reason(outcome, "the verifier rejected sdt_init_task at scx_sdt.bpf.c:");
        assert_reason(outcome, "bpf_arena_alloc_pages(");
        assert_reason(outcome, "function calls are not allowed while holding a lock");
    }
}

SLOW_TEST(what_an_object_leaves_to_its_loader_is_named_and_can_be_given)
{
    Outcome *bare = run_scenario(busy, "-k", KERNEL, "--scheduler", object_of("qmap"));
    assert_verdict(bare, "fail");
    assert_reason(bare, "max_tasks must be > 0");
    assert_contains(json_text(bare->result, "warnings[0]"), "without its own loader");
    assert_contains(json_text(bare->result, "warnings[0]"), "max_tasks");

    Outcome *set = run_scenario(
        busy, "-k", KERNEL, "--scheduler", object_of("qmap"), "--scheduler-arg=max_tasks=1024",
        "--scheduler-arg=slice_ns=20000000", "--scheduler-arg=round_robin_ns=100000000");
    assert_ran(set, "qmap");
    assert_lacks(json_text(set->result, "warnings[0]"), "max_tasks");
}

SLOW_TEST(an_object_that_needs_its_loader_is_told_why)
{
    Outcome *pair = coldread("check", "load-only", "--scheduler", object_of("pair"));
    assert_status(pair, 2);
    assert_contains(pair->err, "needs its own loader, to size and fill the constant array");
    Outcome *userland = coldread("check", "load-only", "--scheduler", object_of("userland"));
    assert_status(userland, 2);
    assert_contains(userland->err, "needs its own loader, to feed the map dispatched");
}

SLOW_TEST(an_object_gets_the_values_that_its_own_loader_gives)
{
    const char *const names[] = {"__SCX_SLICE_DFL",
                                 "__SCX_DSQ_LOCAL_ON",
                                 "__SCX_ENQ_PREEMPT",
                                 "__SCX_KICK_WAIT",
                                 "nr_cpu_ids",
                                 "uei_dump_len",
                                 NULL};
    const char *list = test_keep(g_strjoinv(", ", (char **)names));
    const char *const schedulers[] = {object_of("central"), program_of("central")};
    JsonNode *results[2];
    for (guint i = 0; i < G_N_ELEMENTS(schedulers); i++) {
        Outcome *outcome = run_scenario(
            test_format("%sscheduler: {name: '%s', sample: [%s]}\n", busy, schedulers[i], list),
            "-k", KERNEL);
        assert_verdict(outcome, "pass");
        results[i] = outcome->result;
    }
    for (const char *const *name = names; *name; name++) {
        double own = json_number(results[1], "scheduler globals %s", *name);
        ck_assert_double_gt(own, 0);
        ck_assert_double_eq(json_number(results[0], "scheduler globals %s", *name), own);
    }
}

SLOW_TEST_EACH(an_object_restarts_when_the_kernel_asks, "simple", "sdt")
{
    Outcome *outcome = run_scenario("duration: 2s\ncgroups: {a: {work: [{kind: timer}]}}\n"
                                    "steps: [{at: 500ms, offline: last}]\n",
                                    "-k", KERNEL, "--scheduler", object_of(param));
    assert_verdict(outcome, "pass");
    ck_assert_double_eq(json_number(outcome->result, "scheduler history[0] restarts"), 1);
}

/* scx_central reads CONFIG_PREEMPT_RCU, and libbpf gives up if it finds no config. */
SLOW_TEST(a_bare_image_has_a_config_for_libbpf)
{
    assert_status(run_program("cp", test_kernel(KERNEL)->image_path, "bare"), 0);
    assert_ran(run_scenario(busy, "-k", "./bare", "--scheduler", object_of("central")), "central");
    assert_ran(run_scenario(busy, "-k", "./bare", "--scheduler", program_of("central")), "central");
}
