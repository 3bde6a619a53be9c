/* Faults at seeded, random moments. Each ends in the right verdict or a clear error. */
#include "tests/support/host.h"
#include "tests/vm/core/background.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONG_RUN                                                                                   \
    "duration: 5min\nfreeze_every: 10ms\ncgroups: {a: {count: 20}, b: {work: [{kind: bursty}]}}\n"
#define SHORT_RUN "machine: 1\nduration: 300ms\ncgroups: {a: {work: [{kind: spin}]}}\n"
#define ROUNDS 4
#define LATEST_FAULT_US 600000

SLOW_TEST_EACH(a_signal_at_a_random_moment, "kill the runner", "kill QEMU", "stop QEMU")
{
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(param));
    gboolean at_runner = strstr(param, "runner") != NULL;
    assert_verdict(run_scenario("duration: 100ms\ncgroups: {a: {}}"), "pass");
    for (guint i = 0; i < ROUNDS; i++) {
        BackgroundRun *live = background_start(LONG_RUN, i % 2);
        g_usleep(g_rand_int_range(random, 0, LATEST_FAULT_US));
        kill(at_runner ? live->runner : live->qemu, param[0] == 'k' ? SIGKILL : SIGSTOP);
        Outcome *run = background_finish(live);
        assert_status(run, at_runner ? 128 + SIGKILL : 3);
        ck_assert_uint_ge(json_length(outcome_samples(run), "%s", ""), i % 2);
        if (!at_runner)
            assert_reason(run, "QEMU");
    }
}

/* The kernel shields init from signals, but not from the faults of a broken program. */
SLOW_TEST(the_agent_dies)
{
    const char *overwrite = "dd if=/dev/urandom of=/proc/1/mem bs=4k count=200 conv=notrunc "
                            "seek=$((0x$(grep -m1 r-xp /proc/1/maps | cut -d- -f1) / 4096))";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint i = 0; i < ROUNDS; i++) {
        Outcome *run =
            run_scenario(test_format(LONG_RUN "steps: [{at: %dus, run: '%s', status: any}]\n",
                                     g_rand_int_range(random, 0, LATEST_FAULT_US), overwrite));
        assert_verdict(run, "fail");
        /* Random code nearly always faults, but it can loop. */
        const char *reasons = outcome_reasons(run);
        ck_assert_msg(strstr(reasons, "Attempted to kill init") ||
                          strstr(reasons, "the guest hung"),
                      "%s", reasons);
        ck_assert_uint_ge(json_length(outcome_samples(run), "%s", ""), 1);
    }
}

/* The disk's size decides when. */
SLOW_TEST(the_disk_fills_with_results)
{
    test_write("long.yaml", LONG_RUN);
    test_write("short.yaml", SHORT_RUN);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (guint i = 0; i < ROUNDS; i++) {
        test_mount_tmpfs("disk", test_format("size=%dk", g_rand_int_range(random, 200, 2000)));
        Outcome *run = coldread("run", "short.yaml", "long.yaml", "-k", "default", "-o", "disk");
        assert_status(run, 3);
        assert_contains(run->out, "the disk is full");
        ck_assert_str_eq(json_text(json_load("disk/default/short/result.json"), "verdict"), "pass");
        ck_assert_uint_gt(json_length(json_load_lines("disk/default/long/samples.jsonl"), "%s", ""),
                          3);
        assert_status(run_shell("rm -rf kept && cp -r disk kept"), 0);
        coldread("report", "kept");
        assert_contains(test_read("kept/junit.xml"), "short");
    }
}

/* With room for a kernel's entry but not for a saved VM, and then for neither. */
SLOW_TEST(the_disk_fills_with_the_cache)
{
    const char *kernel = test_kernel("default")->image_path;
    g_setenv("XDG_CACHE_HOME", test_path("cache"), TRUE);
    test_mount_tmpfs("cache", "size=60m");
    Outcome *unsaved = run_scenario(SHORT_RUN, "-k", kernel, "--verify");
    assert_verdict(unsaved, "pass");
    assert_contains(unsaved->err, "The VM was not saved for a warm start");
    assert_contains(unsaved->err, "the disk is full");
    ck_assert_str_eq(run_program("ls", "-A", "cache/coldread/warm-v1")->out, "");

    test_mount_tmpfs("cache", "size=1m");
    Outcome *refused = run_scenario(SHORT_RUN, "-k", kernel);
    assert_status(refused, 3);
    assert_contains(refused->err, "No space left on device");
}

SLOW_TEST_EACH(a_place_for_the_vms_files_is_small, "/dev/shm:size=64m,noexec", "/dev/shm:size=4k",
               "/var/tmp:size=4k")
{
    g_auto(GStrv) mount = g_strsplit(param, ":", 2);
    test_mount_tmpfs(mount[0], mount[1]);
    Outcome *run = run_scenario(SHORT_RUN, "--verify");
    assert_verdict(run, "pass");
    ck_assert_str_eq(json_text(run->result, "reader"), "map");
}

/* Cuts the file short, or changes one byte of it. */
static void damage(const char *path, GRand *random)
{
    struct stat status;
    ck_assert(stat(path, &status) == 0 && chmod(path, 0600) == 0);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    off_t place = g_rand_int_range(random, 0, (gint32)status.st_size);
    guint8 byte;
    ck_assert_int_eq(pread(fd, &byte, 1, place), 1);
    byte = ~byte;
    ck_assert(g_rand_boolean(random) ? ftruncate(fd, place) == 0
                                     : pwrite(fd, &byte, 1, place) == 1);
    close(fd);
}

SLOW_TEST(eight_runs_on_an_empty_cache_and_then_each_entry_damaged)
{
    const char *kernel = test_kernel("default")->image_path;
    g_setenv("XDG_CACHE_HOME", test_path("cache"), TRUE);
    g_setenv("KERNEL", kernel, TRUE);
    test_write("short.yaml", SHORT_RUN);
    assert_status(run_shell("seq 8 | xargs -P 8 -I{} \"$COLDREAD\" run short.yaml -k \"$KERNEL\" "
                            "--verify --into {}"),
                  0);

    g_auto(GStrv) files =
        g_strsplit(g_strchomp(run_shell("find cache -type f -size +0 | sort")->out), "\n", -1);
    ck_assert_uint_ge(g_strv_length(files), 5);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (char **path = files; *path; path++) {
        damage(*path, random);
        assert_verdict(run_scenario("short.yaml", "-k", kernel, "--verify"), "pass");
    }
    test_report("%u files were damaged in turn", g_strv_length(files));
}
