/* The guest stops at the instant of a scheduler's error, and the error names its line. */
#include "tests/vm/postmortem/stale_home.h"

/* The number of the line of stale_home's source that raises its error. */
static guint raising_line(void)
{
    const char *source = test_read(test_source_path("tests/schedulers/stale_home.bpf.c"));
    guint number = 1;
    for (const char *end = strstr(source, "scx_bpf_error_bstr("); source < end; source++)
        number += *source == '\n';
    return number;
}

static void assert_source(JsonNode *source)
{
    ck_assert_ptr_nonnull(source);
    ck_assert_str_eq(json_text(source, "function"), "home_enqueue");
    ck_assert(g_str_has_suffix(json_text(source, "file"), "/stale_home.bpf.c"));
    ck_assert_uint_eq(json_number(source, "line"), raising_line());
    assert_contains(json_text(source, "text"), "scx_bpf_error_bstr(complaint");
}

static JsonNode *find_running_source(JsonNode *postmortem)
{
    for (guint cpu = 0; cpu < json_length(postmortem, "cpus"); cpu++) {
        for (guint i = 0; i < json_length(postmortem, "cpus[%u] frames", cpu); i++) {
            JsonNode *source = json_find(postmortem, "cpus[%u] frames[%u] source", cpu, i);
            if (source)
                return source;
        }
    }
    return NULL;
}

static void assert_caught_in_the_act(Outcome *outcome)
{
    const char *place = test_format("at stale_home.bpf.c:%u in home_enqueue: ", raising_line());
    assert_verdict(outcome, "fail");
    assert_reason(outcome, place);
    assert_cause(outcome, "scheduler-lost", "stale_home: SCX_EXIT_ERROR_BPF");
    assert_source(json_find(outcome->result, "scheduler exit source"));
    assert_contains(outcome_file(outcome, "scheduler-dump.txt"), "triggered exit kind");

    JsonNode *postmortem = json_parse(outcome_file(outcome, "postmortem.json"));
    ck_assert_str_eq(json_text(postmortem, "trigger"), "the scheduler had its error");
    assert_contains(json_text(postmortem, "diagnosis[1]"), place);
    ck_assert_str_eq(json_text(postmortem, "dsq state"), "enabled");
    assert_source(find_running_source(postmortem));

    const char *message = json_text(outcome->result, "scheduler exit message");
    gint64 pid = g_ascii_strtoll(message + strlen("task "), NULL, 10);
    JsonNode *task =
        ask_snapshot(outcome, "postmortem.snapshot", test_format("task %" G_GINT64_FORMAT, pid));
    ck_assert_str_eq(json_text(task, "allowed"), "1");
    ck_assert_int_eq(json_number(task, "storage[map=task_refs] pointees[0] value pid"), pid);
    ck_assert_int_eq(json_number(task, "storage[map=task_refs] pointees[0] value home"), 0);
}

#define run_checking(scenario, ...)                                                                \
    run_scenario(scenario, "--scheduler", test_scheduler("stale_home"), "--scheduler-arg",         \
                 "checks_home=1", __VA_ARGS__)

SCX_TEST(an_error_is_caught_with_its_line_and_its_tasks_state)
{
    Outcome *outcome = run_checking(MOVED_SCENARIO, "-k", param);
    assert_caught_in_the_act(outcome);
    assert_status(coldread("report", outcome->folder, "-o", "report"), 1);
    assert_contains(test_read("report/junit.xml"), "raised at stale_home.bpf.c:");
}

SLOW_TEST_EACH(so_it_is_whatever_the_machine, "--cold", "--icount", "--reader=peek")
{
    assert_caught_in_the_act(run_checking(MOVED_SCENARIO, param));
}

SLOW_TEST_EACH(so_it_is_after_clean_unloads, SCX_KERNELS)
{
    assert_caught_in_the_act(
        run_checking("duration: 60s\n"
                     "cgroups: {a: {set: {cpuset.cpus: 0}, work: [{kind: spin, count: 2}]}}\n"
                     "steps:\n"
                     "  - {at: 200ms, scheduler: restart}\n"
                     "  - {at: 1s, scheduler: restart}\n"
                     "  - {at: 2s, set: {a: {cpuset.cpus: 1}}}\n",
                     "-k", param));
}

SLOW_TEST_EACH(the_watchdog_is_caught_while_the_tasks_still_wait, SCX_KERNELS)
{
    Outcome *outcome = run_scenario(MOVED_SCENARIO "stall_after: never\n", "--scheduler",
                                    test_scheduler("stale_home"), "-k", param);
    assert_cause(outcome, "scheduler-lost", "stale_home: SCX_EXIT_ERROR_STALL");
    JsonNode *postmortem = json_parse(outcome_file(outcome, "postmortem.json"));
    assert_contains(json_text(postmortem, "diagnosis[0]"), "is about to eject");
    assert_contains(json_text(postmortem, "diagnosis[1]"),
                    "in queue 0x0; it may run on CPU 1 only");
    assert_lacks(json_text(postmortem, "diagnosis[1]"), "kworker");
    ck_assert_uint_eq(json_length(postmortem, "dsq queues[id=0x0] tasks"), 2);
    ck_assert_int_eq(json_number(postmortem, "waiters[0] storage[0] pointees[0] value home"), 0);
}

SLOW_TEST(an_error_after_another_failure_gets_a_post_mortem_too)
{
    Outcome *outcome = run_scenario(MOVED_SCENARIO, "--scheduler", test_scheduler("stale_home"));
    assert_cause(outcome, "stall", "a");
    assert_contains(json_text(outcome->result, "postmortem trigger"), "a task has waited");
    ck_assert_str_eq(json_text(outcome->result, "postmortem later trigger"),
                     "the scheduler had its error");
}

SLOW_TEST_EACH(an_error_while_it_attaches_is_caught_too, SCX_KERNELS)
{
    Outcome *outcome = run_scenario(MOVED_SCENARIO, "--scheduler", test_scheduler("raises_error"),
                                    "--scheduler-arg", "init_error=-12", "-k", param);
    assert_reason(outcome, "never attached");
    JsonNode *postmortem = json_parse(outcome_file(outcome, "postmortem.json"));
    ck_assert_str_eq(json_text(postmortem, "dsq state"), "enabling");
    assert_contains(json_text(postmortem, "diagnosis[0]"), "ops.init() failed (-12)");
    assert_contains(json_text(postmortem, "diagnosis[1]"), "no line of the scheduler");
}

SLOW_TEST_EACH(a_kfunc_that_refuses_names_its_caller, SCX_KERNELS)
{
    Outcome *outcome = run_scenario(MOVED_SCENARIO, "--scheduler", test_scheduler("raises_error"),
                                    "--scheduler-arg", "taken_queue=77", "-k", param);
    assert_reason(outcome, "; raised at scx.bpf.h:");
    assert_reason(outcome, " (inlined near plain.bpf.h:");
    assert_reason(outcome, ") in plain_dispatch: return scx_bpf_dsq_move_to_local ?");
    ck_assert_str_eq(json_text(outcome->result, "postmortem trigger"),
                     "the scheduler had its error");
}

SLOW_TEST_EACH(the_debugger_stops_there, "until failure", "step 30s")
{
    Outcome *outcome =
        coldread("debug", test_write("moved.yaml", MOVED_SCENARIO), "--scheduler",
                 test_scheduler("stale_home"), "--scheduler-arg", "checks_home=1", "-c", param,
                 "-c", "why", "-c", "print states[1]", "-c", "step 1s", "-c", "why");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "is about to eject the sched_ext scheduler");
    assert_contains(outcome->out, "(struct task_state) {pid = 1, home = -1, enqueues = 0}");
    assert_contains(outcome->out, "the kernel ejected the sched_ext scheduler");
}

SLOW_TEST(so_does_debug_on_failure)
{
    Outcome *outcome =
        run_shell("echo why | \"$COLDREAD\" run '%s' --debug-on-failure --into out "
                  "--scheduler '%s' --scheduler-arg checks_home=1",
                  test_write("moved.yaml", MOVED_SCENARIO), test_scheduler("stale_home"));
    assert_status(outcome, 1);
    /* The prompt's answer is not indented, as the post-mortem's is. */
    assert_contains(test_format("\n%s", outcome->out), "\nthe kernel is about to eject");
    ck_assert_uint_eq(json_length(json_load("out/result.json"), "causes"), 1);
}

/* The stub is then the user's. */
SLOW_TEST(under_gdb_a_later_freeze_finds_the_error)
{
    Outcome *outcome = coldread("debug", test_write("moved.yaml", MOVED_SCENARIO), "--gdb",
                                "--scheduler", test_scheduler("stale_home"), "--scheduler-arg",
                                "checks_home=1", "-c", "until failure");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "may not run on its home CPU 0");
}
