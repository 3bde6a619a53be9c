/* Faults that a real kernel reports, provoked by a module. They need the kernels that
 * `make test-all` builds. */
#include "host/arch/table.h"
#include "host/vm/qemu/qemu.h"
#include "kernels/cache/folder.h"
#include "tests/support/process.h"

static const char module_source[] = "#include <linux/delay.h>\n"
                                    "#include <linux/module.h>\n"
                                    "MODULE_LICENSE(\"GPL\");\n"
                                    "DEFINE_MUTEX(a);\n"
                                    "DEFINE_MUTEX(b);\n"
                                    "static int __init provoke(void) { %s; return 0; }\n"
                                    "module_init(provoke);\n";

/* Runs the statements @code in the kernel. */
static Outcome *run_in_kernel(const char *code)
{
    g_autofree char *objects = cache_path("builds", "lockdep", "objects", NULL);
    test_write("module/Kbuild", "obj-m := faulty.o\n");
    test_write("module/faulty.c", test_format(module_source, code));
    assert_status(run_program("make", "-C", objects, test_format("M=%s", test_path("module"))), 0);
    return run_scenario("duration: 15s\n"
                        "stall_after: never\n"
                        "sysctls: {kernel.watchdog_thresh: 2}\n"
                        "include: [module/faulty.ko]\n"
                        "cgroups:\n"
                        "  a: {work: [{run: insmod module/faulty.ko, affinity: 1, status: any}]}\n",
                        "-k", "lockdep", "--accel", "tcg", "--hang-timeout", "1min");
}

static const struct {
    const char *fault, *code, *heading;
} faults[] = {
    {"oops", "*(volatile int *)8 = 0", "BUG: kernel NULL pointer dereference"},
    {"warning", "WARN_ON(1)", "WARNING: CPU: 1"},
    {"lockdep",
     "mutex_lock(&a); mutex_lock(&b); mutex_unlock(&a); mutex_lock(&a); mutex_unlock(&a); "
     "mutex_unlock(&b)",
     "WARNING: possible circular locking dependency"},
    {"soft-lockup", "preempt_disable(); mdelay(7000); preempt_enable()",
     "watchdog: BUG: soft lockup"},
};

SLOW_TEST(each_fails_the_run_by_its_name)
{
    for (guint i = 0; i < G_N_ELEMENTS(faults); i++) {
        Outcome *outcome = run_in_kernel(faults[i].code);
        assert_verdict(outcome, "fail");
        assert_reason(outcome, test_format("unexpected %s on the console: %s", faults[i].fault,
                                           faults[i].heading));
        if (g_str_equal(faults[i].fault, "oops"))
            assert_cause(outcome, "kernel-oops", "provoke");
    }
}

/* popf and the jump each end a translated block, which is where QEMU takes an interrupt. */
SLOW_TEST(a_crash_of_the_emulators_making_is_not_the_kernels_failure)
{
    Outcome *outcome = run_in_kernel(
        "static u128 pair; u64 end = get_jiffies_64() + 2 * HZ; while (get_jiffies_64() < end) "
        "asm volatile(\"pushf; popf; cmp %1, %0; cmpxchg16b (%0); jmp 1f; 1: xor %%eax, %%eax\" "
        ": : \"D\"(&pair), \"S\"(0x82bbd040UL) : \"rax\", \"rdx\", \"memory\")");
    if (!qemu_corrupts_flags(arch_default())) {
        assert_verdict(outcome, "pass");
        return;
    }
    assert_verdict(outcome, "broken");
    assert_reason(outcome, "QEMU corrupted the CPU's flags");
}
