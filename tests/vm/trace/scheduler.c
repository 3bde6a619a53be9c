/* A task's last callbacks, traces of the scheduler's own functions, and the timeline of the CPUs.
 */
#include "tests/support/upstream.h"
#include "tests/vm/sched/kernels.h"
#include "tests/vm/trace/traced.h"

#include <check.h>

#define WORK "cgroups: {a: {work: [{kind: spin, count: 2}]}, b: {work: [{kind: spin}]}}"
#define BUSY "{duration: 1s, " WORK "}"
#define STALLING "{duration: 4s, stall_after: 700ms, " WORK "}"

static JsonNode *postmortem_of(const Outcome *outcome)
{
    assert_verdict(outcome, "fail");
    return json_parse(outcome_file(outcome, "postmortem.json"));
}

static JsonNode *last_call(JsonNode *task)
{
    ck_assert_uint_gt(json_length(task, "calls"), 0);
    return json_find(task, "calls[%u]", json_length(task, "calls") - 1);
}

static void assert_shows_the_enqueue(const Outcome *outcome)
{
    JsonNode *task = json_find(postmortem_of(outcome), "calls[0]"), *last = last_call(task);
    const char *who = test_format("task %.0f", json_number(task, "pid"));
    ck_assert_str_eq(json_text(last, "operation"), "enqueue");
    ck_assert_str_eq(json_text(last, "args p"), who);
    assert_contains(json_text(last, "source text"), "OPERATION(drop_enqueue");
    assert_contains(outcome->out, test_format("the last callback for %s was ops.enqueue()", who));
    assert_contains(outcome->out, "; it called no sched_ext kfunc\n");
}

SCX_TEST(a_stall_shows_the_enqueue_that_lost_the_task)
{
    Outcome *outcome = run_scenario(STALLING, "-k", param, "--scheduler",
                                    test_scheduler("drops_task"), "--trace", "scheduler-calls");
    assert_shows_the_enqueue(outcome);

    /* The enqueues before it were sound. */
    Outcome *shown =
        coldread("inspect", test_format("%s/postmortem.snapshot", outcome->folder), "--json", "-c",
                 test_format("trail %.0f", json_number(postmortem_of(outcome), "calls[0] pid")));
    assert_status(shown, 0);
    assert_contains(shown->out, "\"slice\":\"4000000\"");
    JsonNode *pick =
        json_find(postmortem_of(outcome), "calls[0] calls[function=scx_bpf_pick_idle_cpu]");
    ck_assert_ptr_nonnull(pick);
    ck_assert_str_eq(json_text(pick, "source function"), "drop_enqueue");
    assert_contains(json_text(pick, "source text"), "scx_bpf_pick_idle_cpu(");
    ck_assert(g_regex_match_simple("^(-16|0|1)$", json_text(pick, "return"), 0, 0));
}

SLOW_TEST(the_recorder_follows_a_new_scheduler)
{
    assert_shows_the_enqueue(run_scenario("{duration: 30s, trace: scheduler-calls, " WORK
                                          ", steps: [{at: 200ms, scheduler: restart}]}",
                                          "--scheduler", test_scheduler("drops_task"),
                                          "--scheduler-arg", "after_ticks=2500"));
}

SLOW_TEST(scx_qmap_is_seen_to_drop_a_task)
{
    /* With -t it loses every Nth task of a user. */
    Outcome *outcome = run_scenario("{duration: 4s, " WORK "}", "-k", "debian:7.3", "--scheduler",
                                    test_example_scheduler("7.3", "scx_qmap"), "--scheduler-arg=-t",
                                    "--scheduler-arg=7", "--trace", "scheduler-calls");
    JsonNode *last = last_call(json_find(postmortem_of(outcome), "calls[0]"));
    ck_assert_str_eq(json_text(last, "function"), "qmap_enqueue");
    ck_assert(g_str_has_suffix(json_text(last, "source file"), "scx_qmap.bpf.c"));
}

SLOW_TEST(scx_simple_shows_the_arguments_in_a_struct)
{
    Outcome *outcome =
        run_scenario("{duration: 1s, " WORK ", expect: [{cgroup: a, metric: cpu.some, max: 0}]}",
                     "-k", "debian:7.3", "--scheduler", test_example_scheduler("7.3", "scx_simple"),
                     "--trace", "scheduler-calls");
    JsonNode *insert =
        json_find(postmortem_of(outcome), "calls[0] calls[function=__scx_bpf_dsq_insert_vtime]");
    ck_assert_ptr_nonnull(insert);
    ck_assert_str_eq(json_text(insert, "args dsq_id"), "0");
    ck_assert_str_eq(json_text(insert, "args slice"), "20000000");
    ck_assert_str_eq(json_text(insert, "return"), "true");
    ck_assert_str_eq(json_text(insert, "source function"), "simple_enqueue");
}

/* Adds up the turns of the tasks that have @member, and finds when the last of them ended. */
static double time_on_cpus(const Outcome *outcome, const char *member, const char *value,
                           double *last_us)
{
    JsonNode *lines = json_load_lines(test_format("%s/timeline.jsonl", outcome->folder));
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    double total_us = 0;
    for (guint i = 0; i < json_array_get_length(json_node_get_array(lines)); i++) {
        JsonNode *line = json_array_get_element(json_node_get_array(lines), i);
        if (json_find(line, "task")) {
            g_autofree char *text = json_to_string(json_find(line, "%s", member), FALSE);
            if (g_str_equal(text, value))
                g_hash_table_add(wanted, GINT_TO_POINTER(json_integer(line, "task")));
            continue;
        }
        double from_us = json_number(line, "from_us");
        for (guint turn = 0; turn < json_length(line, "tasks"); turn++) {
            double until_us = json_number(line, "until_us[%u]", turn);
            if (g_hash_table_contains(wanted,
                                      GINT_TO_POINTER((int)json_number(line, "tasks[%u]", turn)))) {
                total_us += until_us - from_us;
                *last_us = MAX(*last_us, until_us);
            }
            from_us = until_us;
        }
    }
    return total_us;
}

TEST(an_untraced_stall_has_a_timeline_and_names_the_option_for_calls)
{
    Outcome *outcome = run_scenario(STALLING, "--scheduler", test_scheduler("drops_task"));
    JsonNode *postmortem = postmortem_of(outcome);
    assert_contains(json_text(postmortem, "absent calls"), "--trace scheduler-calls");
    double last_us = 0, failed_us = json_number(postmortem, "t_us");
    const char *pid = test_format("%.0f", json_number(postmortem, "waiters[0] pid"));
    double ran_us = time_on_cpus(outcome, "tid", pid, &last_us);
    assert_between(ran_us, 1, json_number(postmortem, "waiters[0] runtime_us") + 1000);
    assert_between(failed_us - last_us - json_number(postmortem, "waiters[0] wait_us"), -1000,
                   1000);
    ck_assert_double_eq(json_number(outcome->result, "timeline failed_us"), failed_us);
}

SLOW_TEST(a_run_that_inherits_its_scheduler_inherits_the_recorder)
{
    test_write("lost.yaml", STALLING);
    test_write(
        "matrix.yaml",
        test_format("{kernels: [default], schedulers: [%s], scenarios: [lost.yaml], repeat: 2}",
                    test_scheduler("drops_task")));
    assert_status(coldread("matrix", "matrix.yaml", "-j", "1", "-o", "out"), 1);
    JsonNode *result = json_load(
        g_strchomp(run_shell("grep -rl --include=result.json '\"inherited\": true' out")->out));
    ck_assert_uint_gt(json_number(result, "timeline turns"), 10);
}

TEST_EACH(a_traced_runs_timeline_agrees_with_the_kernel, "default", "debian:6.1")
{
    Outcome *outcome = run_scenario(
        "{duration: 2s, cgroups: {a: {set: {cpu.max: 30000 100000}, work: [{kind: spin}]}}}", "-k",
        param, "--trace", "flight-recorder");
    assert_verdict(outcome, "pass");
    double last_us = 0,
           used_us = json_number(outcome->result, "cgroups[path=a] metrics cpu.usage total");
    assert_between(time_on_cpus(outcome, "cgroup", "\"a\"", &last_us) / used_us, 0.95, 1.1);
    ck_assert_uint_eq(json_number(outcome->result, "timeline lost"), 0);
}

SCX_TEST(a_policy_traces_a_callback_and_a_subprogram)
{
    const char *policy =
        test_write("policy.yaml",
                   "- {call: 'bpf:tick', task: p, return: true, selectors: [{matchCgroups: "
                   "[{operator: In, values: [a, b]}]}]}\n"
                   "- call: bpf:say\n"
                   "  return: true\n"
                   "  args: [{index: speech, resolve: length}, {index: speaker, resolve: pid}]\n");
    Outcome *outcome = run_scenario(BUSY, "-k", param, "--scheduler", test_scheduler("talks"),
                                    "--scheduler-arg", "lines_a_tick=3", "--trace", policy);
    assert_verdict(outcome, "pass");
    GPtrArray *said = events_of(outcome, "say");
    ck_assert_uint_gt(said->len, 10);
    /* A freeze may fall between the two, on either CPU and at either end of the run. */
    assert_between((double)said->len - events_of(outcome, "tick")->len, -2, 2);
    for (guint i = 0; i < said->len; i++) {
        JsonNode *event = said->pdata[i];
        ck_assert_int_eq(json_number(event, "args speech.length"), 3);
        ck_assert_int_eq(json_number(event, "args speaker.pid"), json_number(event, "tid"));
        ck_assert_int_eq(json_number(event, "return"), -json_number(event, "tid"));
    }
    ck_assert_uint_eq(json_number(outcome->result, "trace lost"), 0);
}

SLOW_TEST(scx_sdt_allocates_for_each_new_task)
{
    const char *policy = test_write(
        "policy.yaml", "- {call: 'bpf:sdt_init_task', return: true, args: [{index: p}]}\n"
                       "- {call: 'bpf:scx_alloc_free_idx', args: [{index: idx}]}\n");
    Outcome *outcome = run_scenario("{cgroups: {a: {work: [{run: 'for i in $(seq 20); do sleep "
                                    "0.01 & wait; done; sleep 1'}]}}}",
                                    "-k", "debian:7.3", "--scheduler",
                                    test_example_scheduler("7.3", "scx_sdt"), "--trace", policy);
    assert_verdict(outcome, "pass");
    assert_between(events_of(outcome, "sdt_init_task")->len, 20, 40);
    assert_between(events_of(outcome, "scx_alloc_free_idx")->len, 20, 40);
    ck_assert_int_eq(json_number(events_of(outcome, "sdt_init_task")->pdata[0], "return"), 0);
}

SLOW_TEST(a_count_is_absent_once_the_scheduler_is_replaced)
{
    Outcome *outcome =
        run_scenario("{duration: 3s, scheduler: fifo, trace: [{call: 'bpf:enqueue'}], " WORK
                     ", steps: [{at: 200ms, scheduler: restart}], expect: [{metric: "
                     "trace.enqueue.calls, min: 1}]}");
    assert_verdict(outcome, "fail");
    assert_reason(outcome, "the trace covers only the first load");
}

SLOW_TEST(a_function_that_the_scheduler_lacks_is_named)
{
    const char *policy = test_write("policy.yaml", "[{call: 'bpf:talk_tock'}]");
    Outcome *outcome =
        run_scenario(BUSY, "--scheduler", test_scheduler("talks"), "--trace", policy);
    assert_reason(outcome,
                  "the scheduler has no function \"talk_tock\"; did you mean \"talk_tick\"");
    assert_reason(run_scenario(BUSY, "--trace", policy), "but the run starts with none");
}
