/* Runs each libFuzzer target for $FUZZ_SECONDS, or 5 minutes. What breaks one is left in the test's
 * folder; give it to build/fuzz/tests/fuzz/fuzzer with the same FUZZ_TARGET to see it again. */
#include "guest/protocol.h"
#include "tests/support/host.h"
#include "tests/support/process.h"

static void seed_protocol(void)
{
    for (guint type = REPLY_DATA; type < FRAME_TYPE_COUNT; type++) {
        guint8 input[2 + sizeof(FrameHeader) + 32] = {type * 85, sizeof(input) - 3};
        FrameHeader header = {PROTOCOL_MAGIC, type, 1, 32};
        memcpy(input + 2, &header, sizeof(header));
        ck_assert(g_file_set_contents(test_format("corpus/%u", type), (char *)input, sizeof(input),
                                      NULL));
    }
}

static void seed_expressions(void)
{
    const char *seeds[] = {"rq(1).curr->comm", "cgroup(\"web\").psi->total[0]",
                           "*(struct task_struct *)&init_task", "sizeof(struct rq) << 2 | 1",
                           "container_of(init_task.tasks.next, struct task_struct, tasks)->pid"};
    for (guint i = 0; i < G_N_ELEMENTS(seeds); i++)
        test_write(test_format("corpus/%u", i), seeds[i]);
}

static void take_snapshot(void)
{
    Outcome *run = run_scenario("duration: 200ms\ncgroups: {web: {work: [{kind: spin, count: 4}]}}",
                                "--scheduler", "vtime", "--snapshot");
    assert_verdict(run, "pass");
    g_setenv("FUZZ_SNAPSHOT", g_strchomp(run_shell("ls run-1/*.snapshot")->out), TRUE);
}

static void seed(const char *target)
{
    test_write("corpus/blank", "0123456789abcdef0");
    g_setenv("SOURCE", test_source_path("."), TRUE);
    if (g_str_equal(target, "scenario")) {
        assert_status(run_shell("cp \"$SOURCE\"/tests/scenarios/*.yaml "
                                "\"$SOURCE\"/runner/scenario/recipes/*.yaml corpus"),
                      0);
    } else if (g_str_equal(target, "policy")) {
        assert_status(run_shell("cp \"$SOURCE\"/runner/scenario/policies/*.yaml corpus"), 0);
    } else if (g_str_equal(target, "protocol")) {
        seed_protocol();
    } else if (g_str_equal(target, "tap")) {
        test_write("corpus/tap", "0TAP version 14\n1..2\n# Subtest: a\n    ok 1 - b # SKIP c\n"
                                 "    1..1\nok 1 a\nnot ok 2 # TODO\n  ---\n  d: e\n  ...\n");
        test_write("corpus/ktap", "1KTAP version 1\n1..1\n# selftests: a: b\n# 1..2\n"
                                  "# ok 1 c # XFAIL\n# Bail out!\n[ 1.0] not ok 1 b # exit=2\n");
    } else if (g_str_equal(target, "figure")) {
        test_write("corpus/figure", "a=1.5\n{\"a\": {\"b\": [1, null], \"c\": [\"2\"]}}\n");
    } else if (g_str_equal(target, "image")) {
        const Kernel *kernel = test_kernel("default");
        assert_status(run_shell("head -c 32768 '%s' >corpus/bzImage && cp '%s' corpus && for tool "
                                "in gzip xz; do $tool <'%s' >corpus/$tool; done",
                                kernel->image_path, test_build_path("host/vm/coldread-qemu"),
                                test_build_path("host/vm/coldread-qemu")),
                      0);
    } else {
        seed_expressions();
        take_snapshot();
    }
}

SLOW_TEST_EACH(survives, "scenario", "policy", "protocol", "image", "snapshot", "expression",
               "walkers", "tap", "figure")
{
    seed(param);
    Outcome *run = run_shell(
        "FUZZ_TARGET=%s G_SLICE=always-malloc '%s' corpus -seed=1 -timeout=60 -rss_limit_mb=3000 "
        "-entropic_scale_per_exec_time=1 -max_total_time=\"${FUZZ_SECONDS:-300}\"",
        param, test_build_path("fuzz/tests/fuzz/fuzzer"));
    assert_status(run, 0);
    assert_contains(run->err, "Done ");
    test_report("%s", g_strchomp(g_strrstr(run->err, "Done ")));
}
