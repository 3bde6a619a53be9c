/* The second attempt after QEMU has corrupted the flags. The guest plays the fault: it prints what
 * the kernel would, and panics. */
#include "host/arch/table.h"
#include "host/vm/qemu/qemu.h"
#include "tests/support/process.h"

#define FAULT                                                                                      \
    "echo '<0>RSP: 0018:ffffc90000013e00 EFLAGS: 82bbd046' >/dev/kmsg\n"                           \
    "echo c >/proc/sysrq-trigger\n"

/* The script is brought in again for each attempt. With @mend it is emptied once the first has it.
 */
static Outcome *run_faulty(gboolean mend, const char *options, const char *folder)
{
    if (!qemu_corrupts_flags(arch_default()))
        test_skip("this QEMU does not corrupt the flags");
    test_write("fault.sh", FAULT);
    test_write("s.yaml", "{duration: 4s, include: [fault.sh],"
                         " cgroups: {a: {work: [{run: 'sh fault.sh', status: 0}]}}}");
    Outcome *outcome =
        run_shell("$COLDREAD run s.yaml -k default --accel tcg %s & run=$!\n"
                  "until [ -s %s/samples.jsonl ]; do kill -0 $run || exit 99; sleep 0.02; done\n"
                  "%s; wait $run",
                  options, folder, mend ? ": >fault.sh" : ":");
    outcome->result = json_load(test_format("%s/result.json", folder));
    const char *notice = strstr(outcome->err, "running s once more");
    ck_assert(notice && !strstr(notice + 1, "running s once more"));
    assert_contains(json_text(outcome->result, "warnings[0]"), "this is a second attempt");
    return outcome;
}

TEST(a_run_that_the_emulator_ended_is_run_once_more)
{
    Outcome *outcome = run_faulty(TRUE, "--into out", "out");
    assert_verdict(outcome, "pass");
    assert_contains(outcome->out, "this is a second attempt");
    ck_assert(!g_file_test("out/postmortem.txt", G_FILE_TEST_EXISTS));
}

SLOW_TEST(a_second_fault_leaves_the_run_broken)
{
    Outcome *outcome = run_faulty(FALSE, "--into out", "out");
    assert_verdict(outcome, "broken");
    assert_reason(outcome, "QEMU corrupted the CPU's flags");
}

SLOW_TEST(one_of_several_runs_is_run_once_more_and_counted_once)
{
    test_write("calm.yaml", "{duration: 100ms, cgroups: {a: {}}}");
    Outcome *outcome = run_faulty(TRUE, "calm.yaml -o out", "out/default/s");
    assert_verdict(outcome, "pass");
    assert_contains(outcome->out, "2 pass, 0 fail, 0 broken");
    assert_contains(test_read("out/summary.md"), "this is a second attempt");
}
