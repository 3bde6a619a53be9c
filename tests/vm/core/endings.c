/* Every way a run can end: promptly, with the cause, and with nothing left behind. */
#include "tests/vm/core/background.h"

#include <signal.h>
#include <sys/stat.h>

#define LONG_RUN "duration: 5min\ncgroups: {crowd: {work: [{kind: bursty}]}}\n"

static void assert_samples_kept(const Outcome *run)
{
    ck_assert_uint_ge(json_length(outcome_samples(run), "%s", ""), 3);
}

TEST(a_normal_end_leaves_nothing_and_the_vm_is_private)
{
    BackgroundRun *live = background_start("duration: 3s\ncgroups: {idle: {}}\n", 1);
    struct stat status;
    ck_assert(stat(test_format("/proc/%d", live->qemu), &status) == 0 && status.st_uid != 0);
    ck_assert(stat(live->driver_root, &status) == 0 && (status.st_mode & 067) == 0);
    ck_assert(stat(live->files, &status) == 0 && (status.st_mode & 067) == 0);
    assert_verdict(background_finish(live), "pass");
}

TEST_EACH(a_signal_to_the_runner_leaves_nothing, "2", "15", "9")
{
    int number = (int)g_ascii_strtoll(param, NULL, 10);
    BackgroundRun *live = background_start(LONG_RUN, 3);
    kill(live->runner, number);
    Outcome *run = background_finish(live);
    assert_status(run, 128 + number);
    assert_samples_kept(run);
    if (number != SIGKILL) {
        ck_assert_str_eq(json_text(run->result, "verdict"), "broken");
        assert_reason(run, "interrupted by SIG");
        assert_cause(run, "interrupted", "run");
    }
}

TEST(killing_the_runner_as_qemu_starts_leaves_nothing)
{
    BackgroundRun *live = background_start(LONG_RUN, 0);
    kill(live->runner, SIGKILL);
    assert_status(background_finish(live), 128 + SIGKILL);
}

TEST_EACH(a_qemu_that_dies_or_stops_is_broken, "killed", "stopped")
{
    BackgroundRun *live = background_start(LONG_RUN, 3);
    kill(live->qemu, param[0] == 'k' ? SIGKILL : SIGSTOP);
    Outcome *run = background_finish(live);
    assert_verdict(run, "broken");
    assert_reason(run, test_format("QEMU was %s", param));
    assert_samples_kept(run);
}

static Outcome *run_until(const char *command)
{
    Outcome *run = run_scenario(test_format(LONG_RUN "steps: [{at: 500ms, run: '%s'}]\n", command),
                                "--hang-timeout", "5s");
    assert_verdict(run, "fail");
    assert_samples_kept(run);
    ck_assert_double_lt(json_number(run->result, "duration_us"), 60e6);
    return run;
}

TEST(a_panic_fails_with_the_consoles_last_lines)
{
    Outcome *run = run_until("echo c >/proc/sysrq-trigger");
    assert_reason(run, "the guest panicked: Kernel panic - not syncing: sysrq triggered crash");
    assert_cause(run, "kernel-panic", "Kernel panic - not syncing: sysrq triggered crash");
    assert_reason(run, "The console's last lines:");
    assert_contains(outcome_file(run, "console.log"), "sysrq_handle_crash");
}

TEST(a_halted_guest_is_a_hang)
{
    Outcome *run = run_until("halt -f");
    assert_reason(run, "the guest hung");
    assert_reason(run, "System halted");
    assert_cause(run, "guest-hung", "run");
}

TEST(a_reboot_fails)
{
    assert_reason(run_until("echo b >/proc/sysrq-trigger"), "the guest reset itself");
}

TEST(a_boot_that_panics_before_init)
{
    Outcome *run = run_scenario(LONG_RUN, "--append", "rdinit=/missing");
    assert_verdict(run, "fail");
    assert_reason(run, "the boot never reached init: the guest panicked");
    ck_assert_uint_eq(json_length(run->result, "cgroups"), 0);
}

TEST(a_boot_that_hangs_before_init)
{
    Outcome *run = run_scenario(LONG_RUN, "--append", "rdinit=/missing rootdelay=3600",
                                "--boot-timeout", "3s");
    assert_verdict(run, "fail");
    assert_reason(run, "the boot never reached init: the guest hung for 3.00 s");
    assert_cause(run, "guest-hung", "boot");
}

TEST(a_value_that_the_kernel_rejects_is_named_with_its_file)
{
    Outcome *run = run_scenario("cgroups:\n  web:\n    set: {cpu.max: 1 1}\n");
    assert_verdict(run, "broken");
    assert_reason(run, ".yaml:3:");
    assert_reason(run, "\"1 1\" for /sys/fs/cgroup/workload/web/cpu.max: Invalid argument");
    assert_cause(run, "setting-refused", "/sys/fs/cgroup/workload/web/cpu.max");
}

TEST(a_status_that_is_never_seen_does_not_pass)
{
    Outcome *run = run_scenario("duration: 300ms\ncgroups:\n"
                                "  web: {work: [{run: sleep 100, status: 0}, {run: sleep 200}]}\n");
    assert_verdict(run, "fail");
    ck_assert_str_eq(
        outcome_reasons(run),
        "`sleep 100` was still running at the end, so it never exited with status 0\n");
}
