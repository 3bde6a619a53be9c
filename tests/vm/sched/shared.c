/* Runs that start from a guest whose scheduler is loaded already. */
#include "tests/vm/sched/kernels.h"

#include <sys/stat.h>

#define SPIN "duration: 300ms\ncgroups: {a: {work: {kind: spin, count: 3}}}\n"

static JsonNode *result_of(const char *name)
{
    return json_load(g_strchomp(run_shell("ls out/*/%s/result.json", name)->out));
}

static gboolean inherited(const char *name)
{
    return json_truth(result_of(name), "scheduler history[0] inherited");
}

TEST(a_scheduler_is_loaded_once_and_each_run_finds_it_fresh)
{
    test_write("s/1.yaml", SPIN);
    test_write("s/2.yaml",
               "duration: 1min\ncgroups: {a: {work: {run: 'echo S >/proc/sysrq-trigger'}}}\n");
    test_write("s/3.yaml", SPIN "steps: [{at: 100ms, scheduler: restart}]\n");
    test_write("s/4.yaml", SPIN "sysctls: {kernel.domainname: other}\n");
    test_write("s/5.yaml", SPIN);
    assert_contains(
        coldread("run", "s", "load-only", "-k", "default", "--scheduler", "fifo", "-o", "out")->out,
        "5 pass, 1 fail");
    assert_contains(json_text(result_of("2"), "reasons[0]"), "SCX_EXIT_SYSRQ");
    ck_assert(!inherited("1") && inherited("2") && inherited("3") && inherited("5"));
    ck_assert(!inherited("4") && !inherited("load-only"));
    ck_assert_uint_eq(json_length(result_of("3"), "scheduler history"), 2);
    ck_assert_str_eq(json_text(result_of("5"), "scheduler name"),
                     json_text(result_of("1"), "scheduler name"));
}

SLOW_TEST(an_inherited_scheduler_is_still_stopped_at_its_error)
{
    test_write("s/1.yaml", "duration: 5s\ncgroups: {a: {work: {kind: spin, count: 3}}}\n");
    test_write("s/2.yaml", test_read("s/1.yaml"));
    assert_status(coldread("run", "s", "-k", "default", "--scheduler",
                           test_scheduler("raises_error"), "-o", "out"),
                  1);
    ck_assert(inherited("2"));
    assert_contains(json_text(result_of("1"), "reasons[0]"), "raises_error.bpf.c:");
    assert_contains(json_text(result_of("2"), "reasons[0]"), "raises_error.bpf.c:");
}

/* The wrapper says what it sees of the cgroups, before it becomes the scheduler. */
SLOW_TEST_EACH(each_run_has_all_that_the_scheduler_printed, "/workload/a", "unrelated")
{
    const char *program = test_build_path("tests/schedulers/scx_program");
    chmod(test_write(
              "wrapper",
              test_format("#!/bin/sh\nls -d /sys/fs/cgroup/workload/a || echo none\nexec %s %s\n",
                          program, test_scheduler("ignores_weights"))),
          0755);
    test_write("s/1.yaml", SPIN);
    test_write("s/2.yaml", SPIN);
    assert_status(coldread("run", "s", "-k", "default", "--scheduler", "./wrapper",
                           "--scheduler-arg", param, "--include", program, "--include",
                           test_scheduler("ignores_weights"), "-o", "out"),
                  0);
    ck_assert(inherited("2"));
    ck_assert_str_eq(run_shell("head -qn 1 out/*/*/output/scheduler.out")->out,
                     *param == '/' ? "/sys/fs/cgroup/workload/a\n/sys/fs/cgroup/workload/a\n"
                                   : "none\nnone\n");
}
