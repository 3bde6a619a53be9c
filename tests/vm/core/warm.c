/* Saved VMs: what finds one, what replaces one, and that a run cannot tell one from a boot. */
#include "host/vm/qemu/machine.h"
#include "tests/support/machine.h"
#include "tests/support/process.h"

#define SHORT_RUN "duration: 500ms\ncgroups: {web: {work: [{kind: spin}]}}\n"

TEST(awkward_paths_work_and_a_saved_vm_gives_a_clean_guest)
{
    const char *odd = "a b,c 'd\" <&>";
    const char *kernel = test_format("%s/vm,linuz", odd);
    const char *scenario = test_write(test_format("%s/it's.yaml", odd),
                                      "name: odd\nduration: 2s\nmachine: 1\n"
                                      "cgroups: {web: {work: [{run: 'mkdir /tmp/once'}]}}\n");
    assert_status(run_program("cp", test_kernel("debian:6.18")->image_path, kernel), 0);
    g_setenv("XDG_CACHE_HOME", test_path(test_format("%s/cache", odd)), TRUE);
    g_setenv("TMPDIR", test_path(odd), TRUE);

    const gboolean warm[] = {FALSE, TRUE, FALSE, TRUE};
    const char *booted_with = NULL;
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
        booted_with = warm[i] ? booted_with : json_text(result, "kernel cmdline");
        ck_assert_str_eq(json_text(result, "kernel cmdline"), booted_with);
    }
}

SLOW_TEST(saved_vms_keep_to_their_limit_and_the_newest_stays)
{
    const char *kernel = test_kernel("debian:6.18")->image_path;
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

SLOW_TEST(whatever_shapes_a_guest_gets_a_saved_vm_of_its_own)
{
    static const char *const changes[][2] = {
        {"--cpus", "2"},
        {"--cpus", "3"},
        {"--memory", "600M"},
        {"--append", "made_up_khz=1"},
        {"--append", "made_up_khz=2"},
        {"--icount"},
    };
    const char *kernel = test_kernel("debian:6.18")->image_path;
    const char *other_kernel = test_kernel("debian:6.12")->image_path;
    g_setenv("XDG_CACHE_HOME", test_path("cache"), TRUE);
    for (guint i = 0; i < G_N_ELEMENTS(changes); i++) {
        Outcome *run = run_scenario(SHORT_RUN, "-k", kernel, changes[i][0], changes[i][1]);
        assert_verdict(run, "pass");
        ck_assert_msg(!json_truth(run->result, "warm"), "change %u was warm", i);
    }
    ck_assert(!json_truth(run_scenario(SHORT_RUN, "-k", other_kernel)->result, "warm"));
    ck_assert(json_truth(run_scenario("cgroups: {other: {}}", "-k", kernel)->result, "warm"));
}

/* The program finds its agent beside it, so a copy of an installation can be given another. */
SLOW_TEST(so_does_another_agent_or_qemu)
{
    g_setenv("KERNEL", test_kernel("debian:6.18")->image_path, TRUE);
    g_setenv("XDG_CACHE_HOME", test_path("cache"), TRUE);
    test_write("short.yaml", SHORT_RUN);
    test_install("prefix");
    test_try_tmpfs("/var/tmp", "size=512m"); /* where each QEMU gets a lasting folder */
    g_autofree char *qemu = machine_find_qemu(NULL);
    const struct {
        const char *change;
        gboolean warm;
    } runs[] = {
        {"true", FALSE},
        {"true", TRUE},
        {"echo >>prefix/lib/coldread/coldread-agent", FALSE},
        {"true", TRUE},
        {test_format("export COLDREAD_QEMU='/proc/self/root%s'", qemu), FALSE},
    };
    for (guint i = 0; i < G_N_ELEMENTS(runs); i++) {
        assert_status(
            run_shell("%s && prefix/bin/coldread run short.yaml -k \"$KERNEL\" --into out",
                      runs[i].change),
            0);
        ck_assert_msg(json_truth(json_load("out/result.json"), "warm") == runs[i].warm, "run %u",
                      i);
    }
}

static const struct {
    const char *scenario, *faulty_scheduler, *verdict, *reason;
} endings[] = {
    {"noisy-neighbour", NULL, "pass", ""},
    {"cpu-weight", NULL, "pass", ""},
    {"cpu-weight", "ignores_weights", "fail", "fairness"},
    {SHORT_RUN "expect: [{cgroup: web, metric: io.full, min: 90%}]", NULL, "fail", "io.full"},
    {"duration: 5min\ncgroups: {a: {work: [{run: 'echo c >/proc/sysrq-trigger'}]}}", NULL, "fail",
     "sysrq triggered crash"},
    {"duration: 5min\ncgroups: {a: {work: [{kind: spin}]}}", "raises_error", "fail", "was ejected"},
    {"cgroups: {web: {set: {cpu.max: 1 1}}}", NULL, "broken", "Invalid argument"},
    {SHORT_RUN "requires: [irq_pressure]", NULL, "skip", "irq"},
};

static Outcome *run_ending(guint index, gboolean cold)
{
    const char *name = endings[index].faulty_scheduler;
    const char *scheduler =
        name ? test_format("--scheduler=%s/%s.bpf.o", test_build_path("tests/schedulers"), name)
             : NULL;
    return run_scenario(endings[index].scenario, "--verify", cold ? "--cold" : "--quiet",
                        scheduler);
}

SLOW_TEST(warm_and_cold_give_the_same_verdicts)
{
    for (guint i = 0; i < G_N_ELEMENTS(endings); i++) {
        Outcome *cold = run_ending(i, TRUE), *warm = run_ending(i, FALSE);
        gboolean boots = !json_is_null(cold->result, "boot_us");
        /* That run may have been the one to save this machine. */
        if (boots && !json_truth(warm->result, "warm"))
            warm = run_ending(i, FALSE);
        ck_assert(!json_truth(cold->result, "warm"));
        ck_assert_int_eq(json_truth(warm->result, "warm"), boots);
        assert_verdict(cold, endings[i].verdict);
        assert_verdict(warm, endings[i].verdict);
        assert_reason(cold, endings[i].reason);
        assert_reason(warm, endings[i].reason);
    }
}
