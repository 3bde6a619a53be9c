/* These need the kernels that `make test-all` builds. */
#include "tests/kernels/fixtures.h"

static const char contention[] =
    "machine: {cpus: 2}\n"
    "duration: 3s\n"
    "cgroups:\n"
    "  quiet: {set: {cpuset.cpus: 0}, work: [{kind: spin, count: 3}]}\n"
    "  loud:\n"
    "    set: {cpuset.cpus: 1}\n"
    "    work: [{kind: spin}, {kind: interrupts}]\n";

SLOW_TEST_EACH(reads_irq_pressure_exactly, "small", "lockdep")
{
    Outcome *run = run_scenario(contention, "-k", param, "--verify");

    assert_verdict(run, "pass");
    ck_assert_uint_eq(json_length(run->result, "verify differences"), 0);
    double total_us = json_number(run->result, "cgroups[path=loud] psi irq.full kernel_total_us");
    ck_assert_double_gt(total_us, 0);
    ck_assert_double_eq(total_us,
                        json_number(run->result, "verify guest[path=loud] total_us irq.full"));

    double loud = json_number(run->result, "cgroups[path=loud] psi irq.full share");
    double quiet = json_number(run->result, "cgroups[path=quiet] psi irq.full share");
    test_report("irq.full: %.1f%% under interrupts, %.1f%% without", 100 * loud, 100 * quiet);
    ck_assert_double_gt(loud, 2 * quiet);
    assert_between(json_number(run->result, "cgroups[path=quiet] psi cpu.some share"), 0.95, 1);
}

SLOW_TEST(boots_a_vmlinux)
{
    g_autoptr(Kernel) kernel = fixture_open("small");
    ck_assert_ptr_nonnull(kernel->elf_path);
    Outcome *run = run_scenario(contention, "-k", kernel->elf_path, "--verify");

    coldread("kernel", "rm", kernel->elf_path);
    assert_verdict(run, "pass");
    ck_assert_str_ne(json_text(run->result, "kernel sha256"), kernel->sha256);
}

SLOW_TEST(takes_every_shipped_option_and_rebuilds_nothing)
{
    g_autoptr(Kernel) before = fixture_open("lockdep");
    test_write("extra", "CONFIG_NO_SUCH_THING=y\nCONFIG_KVM_AMD=y\n");
    Outcome *build = coldread("kernel", "build", "apt:linux-source-6.12", "--name", "lockdep",
                              "--config", "lockdep", "--config", "extra", "--quiet");

    assert_status(build, 0);
    assert_contains(build->err, "warning: CONFIG_KVM_AMD=y did not take: it depends on KVM");
    assert_contains(build->err, "warning: CONFIG_NO_SUCH_THING=y did not take");
    ck_assert_uint_eq(g_strv_length(test_keep(g_strsplit(build->err, "warning", -1))), 3);

    g_autoptr(Kernel) after = fixture_open("lockdep");
    ck_assert_str_eq(after->sha256, before->sha256);
    for (const char *const *name = kernel_feature_names(); *name; name++)
        ck_assert_msg(kernel_has_feature(after, *name, NULL), "no %s", *name);
}
