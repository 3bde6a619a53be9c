/* Saved VMs: what finds one, what replaces one, and that a run cannot tell one from a boot. */
#include "host/arch/table.h"
#include "host/vm/libvirt/ram.h"
#include "host/vm/qemu/qemu.h"
#include "tests/support/host.h"
#include "tests/vm/core/background.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define SHORT_RUN "duration: 500ms\ncgroups: {web: {work: [{kind: spin}]}}\n"

#define MIB (1024.0 * 1024)

static double saved_vm_mib(void)
{
    const char *size = run_shell("stat -c %%s \"$XDG_CACHE_HOME\"/coldread/warm-v1/*.vm")->out;
    return g_ascii_strtod(size, NULL) / MIB;
}

TEST(awkward_paths_and_limits_work_and_a_saved_vm_gives_a_clean_guest)
{
    const char *odd = "a b,c 'd\" <&>";
    const char *kernel = test_format("%s/vm,linuz", odd);
    const char *scenario = test_write(test_format("%s/it's.yaml", odd),
                                      "name: odd\nduration: 2s\nmachine: 1\n"
                                      "cgroups: {web: {work: [{run: 'mkdir /tmp/once'}]}}\n");
    assert_status(run_program("cp", test_kernel("default")->image_path, kernel), 0);
    g_setenv("XDG_CACHE_HOME", test_path(test_format("%s/cache", odd)), TRUE);
    g_setenv("TMPDIR", test_path(odd), TRUE);
    umask(077);
    ck_assert_int_eq(setrlimit(RLIMIT_CORE, &(struct rlimit){0}), 0);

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
    /* A QEMU that migrates the RAM too makes it twice as large. */
    test_report("the saved VM of a 512 MiB guest has %.0f MiB", saved_vm_mib());
    assert_between(saved_vm_mib(), 40, 140);
}

static double committed_ram_mib(pid_t qemu)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) files = ram_open_files(qemu, O_RDONLY, &error);
    assert_no_error(error);
    ck_assert_uint_eq(files->len, 2);
    double mib = 0;
    for (guint i = 0; i < files->len; i++) {
        struct stat status;
        ck_assert_int_eq(fstat(g_array_index(files, int, i), &status), 0);
        ck_assert_uint_eq(status.st_nlink, 0); /* so that it goes with QEMU, however that ends */
        mib += status.st_blocks * 512 / MIB;
    }
    return mib;
}

TEST(a_warm_start_commits_only_the_memory_that_the_guest_uses)
{
    const char *machine = "machine: {nodes: 2, cores: 1, memory: 8G}\n";
    assert_verdict(run_scenario(test_format("%s" SHORT_RUN, machine)), "pass");
    BackgroundRun *live =
        background_start(test_format("%sduration: 5min\ncgroups: {idle: {}}\n", machine), 1);
    double mib = committed_ram_mib(live->qemu);
    kill(live->runner, SIGTERM);
    ck_assert(json_truth(background_finish(live)->result, "warm"));
    test_report("a warm guest of 8 GiB commits %.0f MiB", mib);
    /* The kernel's own page structures are 128 MiB of that. */
    assert_between(mib, 40, 400);
}

/* The second QEMU must serve the userland as the first would have. */
TEST(a_large_run_goes_on_from_the_vm_that_its_boot_saved)
{
    test_need_namespaces();
    test_kernel("debian:6.18");
    test_forget_saved_vms();
    Outcome *run =
        run_scenario("duration: until-done\nuserland: host\n"
                     "cgroups: {idle: {count: 1000}, a: {work: [{run: [ls, /usr/share]}]}}",
                     "-k", "debian:6.18");
    assert_verdict(run, "pass");
    assert_contains(run->err, "Booting");
    assert_contains(run->err, "from a saved VM");
    ck_assert(!json_truth(run->result, "warm"));
}

SLOW_TEST(saved_vms_keep_to_their_limit_and_the_newest_stays)
{
    const char *kernel = test_kernel("default")->image_path;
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
    const char *kernel = test_kernel("default")->image_path;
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
    g_setenv("KERNEL", test_kernel("default")->image_path, TRUE);
    g_setenv("XDG_CACHE_HOME", test_path("cache"), TRUE);
    test_write("short.yaml", SHORT_RUN);
    test_install("prefix");
    test_try_private_home();
    g_autofree char *qemu = qemu_find(arch_default(), NULL);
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
