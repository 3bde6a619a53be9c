/* The kernel's own example, built from Debian's source package. */
#include "kernels/kernel.h"
#include "tests/support/host.h"
#include "tests/vm/sched/kernels.h"

#define TARBALL "/usr/src/linux-source-6.12.tar.xz"

static const char hotplug[] = "cgroups: {a: {work: [{kind: spin}]}}\n"
                              "duration: 10s\n"
                              "steps: [{at: 500ms, offline: last}]\n";

static char *build_scx_simple(void)
{
    g_autofree char *clang = g_find_program_in_path("clang-19");
    if (!clang || !g_file_test(TARBALL, G_FILE_TEST_EXISTS))
        test_skip("needs the packages clang-19 and linux-source-6.12");
    const Kernel *kernel = test_kernel("small");
    char *folder = test_build_path("tests/scx_simple");
    assert_status(run_program(test_source_path("tests/schedulers/build-scx-simple.sh"), TARBALL,
                              kernel->btf_path, folder),
                  0);
    return test_format("%s/build", folder);
}

SLOW_TEST(runs_as_a_program_and_as_an_object)
{
    char *folder = build_scx_simple();
    char *program = test_format("%s/bin/scx_simple", folder);
    Outcome *outcome =
        run_scenario("oversubscribed", "-k", "small", "--scheduler", program, "--scheduler-arg=-f");
    assert_verdict(outcome, "pass");
    ck_assert_str_eq(json_text(outcome->result, "scheduler name"), "simple");
    assert_contains(outcome_file(outcome, "output/scheduler.out"), "local=");

    outcome = run_scenario("oversubscribed", "-k", "small", "--scheduler",
                           test_format("%s/obj/sched_ext/scx_simple.bpf.o", folder));
    assert_verdict(outcome, "pass");
    ck_assert_str_eq(json_text(outcome->result, "scheduler kind"), "object");

    /* It has no hotplug operations, so the kernel asks it to restart. */
    outcome = run_scenario(hotplug, "-k", "small", "--scheduler", program);
    assert_verdict(outcome, "pass");
    assert_contains(json_text(outcome->result, "warnings[0]"), "restart");
}
