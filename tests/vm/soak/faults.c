#include "kernels/kernel.h"
#include "tests/vm/core/background.h"

#include <signal.h>

#define LONG_RUN                                                                                   \
    "duration: 5min\nfreeze_every: 10ms\ncgroups: {a: {count: 20}, b: {work: [{kind: bursty}]}}\n"
#define SHORT_RUN "machine: 1\nduration: 300ms\ncgroups: {a: {work: [{kind: spin}]}}\n"

SLOW_TEST_EACH(a_signal_at_a_random_moment, "kill the runner", "kill QEMU", "stop QEMU")
{
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(param));
    gboolean at_runner = strstr(param, "runner") != NULL;
    assert_verdict(run_scenario("duration: 100ms\ncgroups: {a: {}}"), "pass");
    for (guint i = 0; i < 4; i++) {
        BackgroundRun *live = background_start(LONG_RUN, i % 2);
        g_usleep(g_rand_int_range(random, 0, 600000));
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
    Outcome *run = run_scenario(
        LONG_RUN "steps: [{at: 300ms, run: 'dd if=/dev/urandom of=/proc/1/mem bs=4k "
                 "seek=$((0x$(grep -m1 r-xp "
                 "/proc/1/maps | cut -d- -f1) / 4096)) count=200 conv=notrunc', status: any}]\n");
    assert_verdict(run, "fail");
    assert_reason(run, "Attempted to kill init");
    ck_assert_uint_ge(json_length(outcome_samples(run), "%s", ""), 3);
}

static Outcome *with_tmpfs(const char *place, const char *size, const char *command)
{
    if (run_shell("unshare -m true")->status != 0)
        test_skip("this account cannot make a mount namespace");
    return run_shell("unshare -m sh -c 'mount -t tmpfs -o size=%s none %s && %s'", size, place,
                     command);
}

SLOW_TEST(the_disk_fills)
{
    test_write("disk/.keep", "");
    test_write("long.yaml", LONG_RUN);
    test_write("short.yaml", SHORT_RUN);
    Outcome *run = with_tmpfs(
        "disk", "1m",
        "\"$COLDREAD\" run short.yaml long.yaml -o disk; s=$?; cp -r disk kept; exit $s");
    assert_status(run, 3);
    assert_contains(run->out, "the disk is full");
    ck_assert_str_eq(json_text(json_load("kept/debian-6.18/short/result.json"), "verdict"), "pass");
    ck_assert_uint_gt(json_length(json_load_lines("kept/debian-6.18/long/samples.jsonl"), "%s", ""),
                      3);
}

SLOW_TEST(dev_shm_is_small)
{
    test_write("short.yaml", SHORT_RUN);
    assert_status(
        with_tmpfs("/dev/shm", "64m,noexec", "\"$COLDREAD\" run short.yaml --verify --into out"),
        0);
    ck_assert_str_eq(json_text(json_load("out/result.json"), "reader"), "map");
}

SLOW_TEST(eight_runs_on_an_empty_cache_and_then_a_damaged_one)
{
    Kernel *kernel = test_keep(kernel_open("debian:6.18", NULL, NULL, NULL));
    ck_assert_ptr_nonnull(kernel);
    g_setenv("XDG_CACHE_HOME", test_path("cache"), TRUE);
    g_setenv("KERNEL", kernel->image_path, TRUE);
    test_write("short.yaml", SHORT_RUN);
    assert_status(run_shell("seq 8 | xargs -P 8 -I{} \"$COLDREAD\" run short.yaml -k \"$KERNEL\" "
                            "--verify --into {}"),
                  0);
    assert_status(
        run_shell("find cache -type f \\( -name '*.vm' -o -name 'symbols*' -o -name btf \\) | "
                  "xargs -r -t truncate -s 100000 2>&1 | grep -q symbols"),
        0);
    assert_verdict(run_scenario("short.yaml", "-k", kernel->image_path, "--verify"), "pass");
}
