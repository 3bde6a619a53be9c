/* Each faulty scheduler is caught by a shipped scenario, for the right reason. */
#include "tests/support/host.h"
#include "tests/vm/sched/kernels.h"

#include <glib/gstdio.h>

#define run_faulty(scenario, scheduler, ...)                                                       \
    run_scenario(scenario, "--scheduler", test_scheduler(scheduler), "-k", __VA_ARGS__)

static const char *const endless = "cgroups: {a: {work: [{kind: spin, count: 3}]}}\n"
                                   "duration: 60s\n"
                                   "stall_after: never\n";

SCX_TEST(a_dropped_task_is_found_starving)
{
    Outcome *outcome = run_faulty("oversubscribed", "drops_task", param);
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "no-starvation");

    JsonNode *postmortem = json_parse(outcome_file(outcome, "postmortem.json"));
    int pid = (int)json_number(postmortem, "maps globals[name=dropped_pid] value");
    ck_assert_int_gt(pid, 1);
    assert_reason(outcome, test_format("task %d (spin)", pid));
}

SCX_TEST(stranded_tasks_are_found_in_their_queue)
{
    Outcome *outcome = run_faulty("pinned-tasks", "strands_pinned", param);
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "no-starvation");
    assert_contains(outcome->out, "in queue 0x1");

    JsonNode *postmortem = json_parse(outcome_file(outcome, "postmortem.json"));
    JsonNode *queue = json_find(postmortem, "dsq queues[id=0x1]");
    ck_assert_str_eq(json_text(queue, "order"), "fifo");
    ck_assert_uint_ge(json_length(queue, "tasks"), 2);
    ck_assert_uint_eq(json_length(queue, "tasks"), json_number(queue, "length"));
    ck_assert_uint_eq(json_number(queue, "tasks[0] weight"), 100);
    ck_assert_uint_eq(json_number(postmortem, "dsq watchdog_us"), 10000000);
}

SCX_TEST(ignored_weights_are_unfair)
{
    Outcome *outcome = run_faulty("cpu-weight", "ignores_weights", param);
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "fairness");
    ck_assert(!json_truth(outcome->result, "scheduler failed"));
}

SCX_TEST(an_error_comes_with_the_kernels_record)
{
    Outcome *outcome = run_faulty("oversubscribed", "raises_error", param, "--duration", "60s",
                                  "--freeze-every", "2s");
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "raises_error was ejected");
    assert_reason(outcome, "SCX_EXIT_ERROR_BPF (scx_bpf_error): gave up after 50 ticks");
    assert_cause(outcome, "scheduler-lost", "raises_error: SCX_EXIT_ERROR_BPF");
    assert_contains(outcome_file(outcome, json_text(outcome->result, "scheduler exit dump")),
                    "triggered exit kind 1025");
    assert_between(json_number(outcome->result, "duration_us"), 0, 30e6);
}

SCX_TEST(a_rejection_comes_with_the_verifiers_log)
{
    Outcome *outcome = run_faulty("lone-spinner", "unverifiable", param);
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "never attached");
    assert_reason(outcome, "the verifier rejected careless_enqueue at unverifiable.bpf.c:8 "
                           "(enqueued_by_pid[(__u32)p->pid]++;): R");
    assert_reason(outcome, "unbounded memory access");
    assert_lacks(outcome->out, "Suggestion:");
    assert_cause(outcome, "scheduler-not-attached", "unverifiable.bpf.o");
    assert_contains(json_text(outcome->result, "scheduler verifier_log"), "enqueued_by_pid[");
    assert_contains(outcome->out, "the end of the verifier's log");
}

SCX_TEST(a_failed_init_comes_with_the_kernels_message)
{
    Outcome *outcome =
        run_faulty(endless, "raises_error", param, "--scheduler-arg", "init_error=-12");
    assert_verdict(outcome, "fail");
    assert_reason(outcome,
                  "never attached: SCX_EXIT_ERROR (runtime error): ops.init() failed (-12)");
}

/* Its watchdog would take 30 s, and would show as a failure of the scheduler. */
SCX_TEST(a_run_ends_on_time_when_nothing_runs)
{
    Outcome *outcome = run_faulty("oversubscribed", "runs_nothing", param, "--duration", "3s");
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "no-starvation");
    ck_assert(!json_truth(outcome->result, "scheduler failed"));
    assert_lacks(outcome_file(outcome, "console.log"), "runnable task stall");
    assert_between(json_number(outcome->result, "duration_us"), 3e6, 5e6);
    double after_boot_us =
        json_number(outcome->result, "wall_us") - json_number(outcome->result, "boot_us");
    test_report("a run of 3 s was over %.1f s after the boot", after_boot_us / 1e6);
}

SLOW_TEST_EACH(a_program_starved_by_its_own_scheduler_is_detached, SCX_KERNELS)
{
    Outcome *outcome =
        run_scenario("lone-spinner", "-k", param, "--scheduler",
                     test_build_path("tests/schedulers/scx_program"), "--scheduler-arg",
                     test_scheduler("runs_nothing"), "--include", test_scheduler("runs_nothing"));
    assert_verdict(outcome, "fail");
    ck_assert(!json_truth(outcome->result, "scheduler failed"));
    assert_lacks(outcome_file(outcome, "console.log"), "runnable task stall");
}

SLOW_TEST_EACH(the_watchdog_names_the_task, SCX_KERNELS)
{
    Outcome *outcome = run_faulty(endless, "drops_task", param);
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "SCX_EXIT_ERROR_STALL (runnable task stall): spin[");
}

/* The kernel's log has neither the code nor the message of an exit that is no error. */
SLOW_TEST_EACH(an_exit_from_bpf_keeps_its_code, SCX_KERNELS)
{
    Outcome *outcome = run_faulty(endless, "raises_error", param, "--freeze-every", "3s",
                                  "--scheduler-arg", "exit_code=-42");
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "SCX_EXIT_UNREG_BPF (unregistered from BPF), code -42: gave up after");
}

/* A scenario whose scheduler is a shell script, in which "$@" loads the object @name. */
static char *scripted(const char *script, const char *name)
{
    ck_assert_int_eq(g_chmod(test_write("mine", test_format("#!/bin/sh\n%s\n", script)), 0755), 0);
    const char *command = test_format("'%s', '%s'", test_build_path("tests/schedulers/scx_program"),
                                      test_scheduler(name));
    return test_format("%sinclude: [%s]\nscheduler: {run: ['%s', %s], env: {WORDS: so long}}\n",
                       endless, command, test_path("mine"), command);
}

TEST(a_program_that_exits_gives_its_status_and_last_words)
{
    Outcome *outcome = run_scenario(
        scripted("\"$@\" &\n"
                 "until grep -q . /sys/fs/cgroup/workload/a/cgroup.procs; do sleep 0.1; done\n"
                 "sleep 1; echo \"$WORDS\" >&2; exit 3",
                 "from_the_future"));
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "from_the_future exited with status 3");
    assert_reason(outcome, "so long");
    assert_contains(outcome_file(outcome, "output/scheduler.err"), "so long");
    /* It did attach, though it declares an operation that the kernel lacks. */
    ck_assert_str_eq(json_text(outcome->result, "scheduler name"), "from_the_future");
}

SLOW_TEST(a_log_that_does_not_fit_is_warned_of)
{
    test_mount_tmpfs("out/output", "size=4k");
    const char *scenario =
        test_write("loud.yaml", scripted("seq 10000; exit 3", "from_the_future"));
    assert_contains(coldread("run", scenario, "--into", "out")->out,
                    "cannot write all of output/scheduler.out: No space left");
}

SLOW_TEST_EACH(without_the_witness_the_kernels_log_tells, SCX_KERNELS)
{
    Outcome *outcome =
        run_scenario(scripted("kill $(ps -o pid,args | awk '$3 == \"witness\" { print $1 }') &&\n"
                              "exec \"$@\"",
                              "raises_error"),
                     "-k", param, "--freeze-every", "2s");
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "SCX_EXIT_ERROR_BPF (scx_bpf_error): gave up after 50 ticks");
}

SLOW_TEST(a_program_that_never_attaches_fails)
{
    Outcome *outcome = run_scenario(scripted("echo thinking >&2; exec sleep 999", "maps"),
                                    "--hang-timeout", "10s");
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "mine never attached in");
    assert_reason(outcome, "it said: thinking");
}

TEST(a_global_cannot_be_set_to_what_it_cannot_hold)
{
    Outcome *outcome =
        run_scenario(endless, "--scheduler", "fifo", "--scheduler-arg", "slice_us=-1");
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "slice_us=-1: the variable cannot hold that value");
}

TEST(a_kernel_without_sched_ext_is_skipped)
{
    Outcome *outcome = run_scenario(endless, "--scheduler", "fifo", "-k", "debian:6.1");
    assert_verdict(outcome, "skip");
    assert_reason(outcome, "sched_ext");
    assert_cause(outcome, "requirement-unmet", "sched_ext");
}
