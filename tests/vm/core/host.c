/* The command as people meet it: accelerators, accounts, a busy host and the terminal. */
#include "tests/support/host.h"
#include "host/arch/table.h"
#include "host/vm/qemu/qemu.h"
#include "tests/support/process.h"

#include <unistd.h>

#define SHORT_RUN "duration: 500ms\ncgroups: {web: {work: [{kind: spin}]}}\n"

TEST(the_accelerator_is_what_the_host_can_run)
{
    gboolean has_kvm = qemu_probe_kvm(arch_default(), NULL);
    Outcome *automatic = run_scenario(SHORT_RUN);
    assert_verdict(automatic, "pass");
    ck_assert_str_eq(json_text(automatic->result, "accel"), has_kvm ? "kvm" : "tcg");
    ck_assert_int_eq(strstr(automatic->err, "using single-threaded TCG") == NULL, has_kvm);

    Outcome *forced = run_scenario(SHORT_RUN, "--accel", "kvm");
    assert_status(forced, has_kvm ? 0 : 3);
    ck_assert_int_eq(strstr(forced->err, "KVM cannot run a guest here") == NULL, has_kvm);
}

TEST(doctor_finds_a_gap_and_says_how_to_mend_it)
{
    Outcome *sound = coldread("doctor");
    assert_status(sound, 0);
    assert_contains(sound->out, "ok   warm     a saved VM was resumed");
    assert_contains(sound->out,
                    test_has_namespaces() ? "a guest read a folder over virtiofs" : " share ");
    Outcome *gap = run_shell("COLDREAD_QEMU=/nowhere/qemu \"$COLDREAD\" doctor");
    assert_status(gap, 3);
    assert_contains(gap->out, "FAIL qemu");
    assert_contains(gap->out, "install QEMU");
}

SLOW_TEST(doctor_says_why_warm_starts_and_sharing_fail)
{
    const char *kernel = test_kernel("debian:6.18")->image_path;
    test_write("bin/virtiofsd", "#!/bin/sh\necho no sandbox today >&2\nexit 1\n");
    Outcome *doctor = run_shell("chmod +x bin/*; PATH=$PWD/bin:$PATH XDG_CACHE_HOME=$PWD/cache "
                                "COLDREAD_WARM_LIMIT=lots \"$COLDREAD\" doctor -k '%s'",
                                kernel);
    assert_status(doctor, 0);
    assert_contains(doctor->out, "note warm ");
    assert_contains(doctor->out, "COLDREAD_WARM_LIMIT");
    assert_contains(doctor->out, "note share ");
    assert_contains(doctor->out, "no sandbox today");
}

TEST(a_qemu_that_dies_as_it_is_probed_gets_a_clear_error)
{
    test_try_private_home();
    test_write("qemu", "#!/bin/sh\n"
                       "qemu-system-x86_64 \"$@\"\n"
                       "while [ \"$1\" != -pidfile ]; do shift; done\n"
                       "kill -STOP \"$(cat \"$2\")\"\n"
                       "(sleep 0.3; kill -KILL \"$(cat \"$2\")\") >/dev/null 2>&1 &\n");
    Outcome *run = run_shell("chmod 755 . qemu; COLDREAD_QEMU=./qemu \"$COLDREAD\" exec true");
    assert_status(run, 125);
    /* libvirt 9 gives no cause, so coldread supplies one. */
    ck_assert_msg(strstr(run->err, "libvirt could not probe it") ||
                      strstr(run->err, "Failed to probe capabilities"),
                  "%s", run->err);
}

TEST(several_runs_give_the_worst_verdict)
{
    test_write("suite/good.yaml", SHORT_RUN);
    test_write("suite/bad.yaml", SHORT_RUN "expect: [{cgroup: web, metric: io.full, min: 90%}]\n");
    test_write("suite/unfit.yaml", SHORT_RUN "requires: [irq_pressure]\n");
    Outcome *run = coldread("run", "suite", "-k", "default", "-j", "2", "-o", "out");
    assert_status(run, 1);
    assert_contains(run->out, "1 pass, 1 fail, 0 broken, 1 skip");
    ck_assert_str_eq(json_text(json_load("out/default/unfit/result.json"), "verdict"), "skip");
    assert_contains(test_read("out/junit.xml"), "<failure");
}

TEST(colour_needs_a_terminal_and_honours_no_color)
{
    test_write("short.yaml", SHORT_RUN);
    const char *command = "TERM=xterm script -qec '\"$COLDREAD\" run short.yaml' /dev/null";
    assert_contains(run_shell("NO_COLOR= %s", command)->out, "\033[32mPASS");
    Outcome *plain = run_shell("NO_COLOR=1 %s", command);
    assert_contains(plain->out, "PASS short");
    assert_lacks(plain->out, "\033[32m");
}

TEST(guest_time_can_follow_instructions)
{
    Outcome *run = run_scenario(
        "machine: 1\nduration: 500ms\ncgroups: {crowd: {work: [{kind: spin, count: 3}]}}\n",
        "--icount", "--verify");
    assert_verdict(run, "pass");
    ck_assert(json_truth(run->result, "icount"));
    assert_between(json_number(run->result, "cgroups[path=crowd] psi cpu.some share"), 0.9, 1);
    assert_between(json_number(run->result, "duration_us"), 0.5e6, 1e6);
}

/* libvirt lets QEMU run on any CPU, so each gets a spinning shell. Each shell has a machine of its
 * own, because a host may weigh a machine as one task. */
static Outcome *run_beside_hogs(const char *name, const char *yaml)
{
    test_write("crowded.yaml", yaml);
    Outcome *run = run_shell(
        "for cpu in $(seq 0 %ld); do "
        "setsid taskset -c $cpu sh -c \"while [ -d /proc/$$ ]; do :; done\" >/dev/null 2>&1 & "
        "done; \"$COLDREAD\" run crowded.yaml --into %s; exit $?",
        sysconf(_SC_NPROCESSORS_CONF) - 1, name);
    run->result = json_load(test_format("%s/result.json", name));
    return run;
}

static Outcome *fail_beside_hogs(const char *name, const char *yaml)
{
    Outcome *failed = run_beside_hogs(name, yaml);
    assert_verdict(failed, "fail");
    assert_between(json_number(failed->result, "host vcpu_wait_share"), 0.1, 1);
    assert_contains(failed->out, "warning: the host kept the vCPUs waiting");
    return failed;
}

TEST(a_failure_on_a_busy_host_comes_with_a_warning)
{
    if (!g_file_test("/proc/self/schedstat", G_FILE_TEST_EXISTS))
        test_skip("the host's kernel does not count the time that a task waits");
    assert_verdict(run_scenario(SHORT_RUN), "pass");
    fail_beside_hogs("failed", SHORT_RUN "expect: [{cgroup: web, metric: io.full, min: 90%}]");

    /* No wait for a CPU makes a program give up. */
    Outcome *early = run_beside_hogs("early", SHORT_RUN "scheduler: /bin/false\n");
    assert_verdict(early, "fail");
    ck_assert_double_eq(json_number(early->result, "freezes count"), 0);
    assert_between(json_number(early->result, "host vcpu_wait_share"), 0.1, 1);
    assert_lacks(early->out, "the host kept the vCPUs waiting");

    Outcome *passed =
        run_beside_hogs("passed", SHORT_RUN "expect: [{cgroup: web, metric: io.full, max: 90%}]");
    assert_verdict(passed, "pass");
    ck_assert_double_gt(json_number(passed->result, "host vcpu_wait_us"), 0);
    ck_assert_uint_eq(json_length(passed->result, "warnings"), 0);
}

TEST(of_two_labels_with_one_key_the_later_wins)
{
    Outcome *run = run_scenario(SHORT_RUN "requires: [irq_pressure]", "--label", "try=1", "--label",
                                "try=a=2");
    ck_assert_str_eq(json_text(run->result, "labels try"), "a=2");
    assert_lacks(outcome_file(run, "result.json"), "\"try\": \"1\"");
}
