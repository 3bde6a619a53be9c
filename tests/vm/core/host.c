/* The command as people meet it: accelerators, accounts, awkward paths and saved VMs. */
#include "host/vm/qemu/machine.h"
#include "kernels/kernel.h"
#include "tests/support/process.h"

#define SHORT_RUN "duration: 500ms\ncgroups: {web: {work: [{kind: spin}]}}\n"

static const char *kernel_image(void)
{
    g_autoptr(GError) error = NULL;
    Kernel *kernel = test_keep(kernel_open("debian:6.18", NULL, NULL, &error));
    assert_no_error(error);
    return kernel->image_path;
}

TEST(the_accelerator_is_what_the_host_can_run)
{
    gboolean has_kvm = machine_probe_kvm(NULL);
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
    assert_status(coldread("doctor"), 0);
    Outcome *gap = run_shell("COLDREAD_QEMU=/nowhere/qemu \"$COLDREAD\" doctor");
    assert_status(gap, 3);
    assert_contains(gap->out, "FAIL qemu");
    assert_contains(gap->out, "install QEMU");
}

TEST(awkward_paths_work_and_a_saved_vm_gives_a_clean_guest)
{
    const char *odd = "a b,c 'd\" <&>";
    const char *kernel = test_format("%s/vm,linuz", odd);
    const char *scenario = test_write(test_format("%s/it's.yaml", odd),
                                      "name: odd\nduration: 2s\nmachine: 1\n"
                                      "cgroups: {web: {work: [{run: 'mkdir /tmp/once'}]}}\n");
    assert_status(run_program("cp", kernel_image(), kernel), 0);
    g_setenv("XDG_CACHE_HOME", test_path(test_format("%s/cache", odd)), TRUE);
    g_setenv("TMPDIR", test_path(odd), TRUE);

    const gboolean warm[] = {FALSE, TRUE, FALSE, TRUE};
    for (guint i = 0; i < G_N_ELEMENTS(warm); i++) {
        if (i == 2)
            assert_status(
                run_shell(
                    "printf damage | dd of=\"$(echo \"$XDG_CACHE_HOME\"/coldread/warm-v1/*.vm)\" "
                    "bs=1 seek=5000000 conv=notrunc"),
                0);
        assert_status(coldread("run", scenario, "-k", kernel, "-o", test_format("%s/out", odd)), 0);
        JsonNode *result = json_parse(run_shell("cat \"$TMPDIR\"/out/*/odd/result.json")->out);
        ck_assert_int_eq(json_truth(result, "warm"), warm[i]);
        ck_assert_double_eq(json_number(result, "commands[0] status"), 0);
    }
}

TEST(results_never_replace_what_a_run_did_not_write)
{
    test_write("mine/output/notes.txt", "precious");
    Outcome *run = coldread("run", test_write("short.yaml", SHORT_RUN), "--into", "mine");
    assert_status(run, 2);
    ck_assert_str_eq(test_read("mine/output/notes.txt"), "precious");
}

TEST(several_runs_give_the_worst_verdict)
{
    test_write("suite/good.yaml", SHORT_RUN);
    test_write("suite/bad.yaml", SHORT_RUN "expect: [{cgroup: web, metric: io.full, min: 90%}]\n");
    test_write("suite/unfit.yaml", SHORT_RUN "requires: [irq_pressure]\n");
    Outcome *run = coldread("run", "suite", "-j", "2", "-o", "out");
    assert_status(run, 1);
    assert_contains(run->out, "1 pass, 1 fail, 0 broken, 1 skip");
    ck_assert_str_eq(json_text(json_load("out/debian-6.18/unfit/result.json"), "verdict"), "skip");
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

SLOW_TEST(saved_vms_keep_to_their_limit_and_the_newest_stays)
{
    const char *kernel = kernel_image();
    g_setenv("XDG_CACHE_HOME", test_path("cache"), TRUE);
    g_setenv("COLDREAD_WARM_LIMIT", "150 MiB", TRUE);
    const char *memories[] = {"512M", "520M", "520M"};
    for (guint i = 0; i < G_N_ELEMENTS(memories); i++) {
        Outcome *run = run_scenario(SHORT_RUN, "-k", kernel, "--memory", memories[i]);
        assert_verdict(run, "pass");
        ck_assert_int_eq(json_truth(run->result, "warm"), i == 2);
        ck_assert_str_eq(run_shell("stat -c %%a cache/coldread/warm-v1/*")->out, "600\n");
    }
}
