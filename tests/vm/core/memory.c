/* Finding and reading the guest's memory, whatever its size, paging and reader. */
#include "tests/support/process.h"

#include <sys/stat.h>

static const char work[] = "duration: 3s\n"
                           "cgroups:\n"
                           "  crowd: {set: {cpuset.cpus: 0}, work: [{kind: spin, count: 3}]}\n";

static Outcome *run_verified(const char *machine, const char *kernel, const char *reader)
{
    Outcome *run = run_scenario(test_format("%s\n%s", machine, work), "-k", kernel, "--verify",
                                "--reader", reader);
    assert_verdict(run, "pass");
    assert_between(json_number(run->result, "cgroups[path=crowd] psi cpu.some share"), 0.7, 1);
    ck_assert_double_ge(json_number(run->result, "verify compared"), 12);
    return run;
}

static void check_large_and_isolated(const char *kernel)
{
    Outcome *run = run_verified(
        "machine: {cpus: 2, memory: 8G, paging: 5}\nkernel_args: pti=on\n"
        "steps: [{at: 0, run: 'cat /sys/devices/system/cpu/vulnerabilities/meltdown'}]",
        kernel, "map");
    ck_assert_double_eq(json_number(run->result, "kernel paging_levels"), 5);
    ck_assert_str_eq(json_text(run->result, "reader"), "map");
    ck_assert(json_truth(run->result, "verify readers_compared"));
    assert_contains(outcome_file(run, json_text(run->result, "commands[-1] stdout")),
                    "Mitigation: PTI");
    assert_lacks(json_text(run->result, "kernel cmdline"), "nokaslr");
}

static void check_small_through_peek(const char *kernel)
{
    Outcome *run = run_verified("machine: {cpus: 2, memory: 256M}", kernel, "peek");
    ck_assert_double_eq(json_number(run->result, "kernel paging_levels"), 4);
    ck_assert_str_eq(json_text(run->result, "reader"), "peek");
    test_report("a read through peek takes %.0f us",
                json_number(run->result, "freezes read_us p50"));
}

TEST(eight_gib_with_five_levels_and_pti)
{
    check_large_and_isolated("default");
}

TEST(a_small_guest_through_peek)
{
    check_small_through_peek("debian:6.12");
}

SLOW_TEST_EACH(every_size_and_paging, STOCK_KERNELS)
{
    check_large_and_isolated(param);
    check_small_through_peek(param);
}

TEST(falls_back_to_peek_where_ram_is_not_shared)
{
    /* QEMU's account must be able to reach it. */
    char *qemu = test_write(
        "qemu", "#!/bin/bash\n"
                "exec qemu-system-x86_64 \"${@//\\\"share\\\":true/\\\"share\\\":false}\"\n");
    ck_assert(chmod(qemu, 0755) == 0 && chmod(".", 0755) == 0);
    g_setenv("COLDREAD_QEMU", qemu, TRUE);
    Outcome *run = run_scenario(work, "--verify", "--cold");
    assert_verdict(run, "pass");
    assert_contains(run->err, "using the slower peek reader");
    ck_assert_str_eq(json_text(run->result, "reader"), "peek");
    ck_assert(!json_truth(run->result, "verify readers_compared"));
}

TEST(verify_shows_a_difference)
{
    /* The guest is made to print a total that is not the kernel's. */
    Outcome *run =
        run_scenario("duration: 1s\ncgroups: {web: {}}\nsteps:\n"
                     "  - at: 0\n    run: printf 'some total=7\\nfull total=0\\n' >/tmp/lie &&"
                     " mount --bind /tmp/lie /sys/fs/cgroup/workload/web/io.pressure\n",
                     "--verify");
    assert_verdict(run, "broken");
    assert_reason(run, "web io.some: the host read 0 us, the guest printed 7 us");
    assert_cause(run, "verify-failed", "totals");
}
