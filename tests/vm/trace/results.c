/* What becomes of a trace: metrics, expectations, reports, losses and the post-mortem. */
#include "tests/vm/trace/traced.h"

#include <unistd.h>

static const char sleepers[] =
    "name: sleepers\n"
    "duration: 2s\n"
    "cgroups:\n"
    "  app/slow: {work: [{kind: bursty, busy: 100us, sleep: 50ms, for: 1500ms}]}\n"
    "  app/late:\n"
    "    work: [{name: late, kind: bursty, busy: 100us, sleep: 5ms, for: 700ms, start: false}]\n"
    "  quiet: {}\n"
    "steps:\n"
    "- {at: 700ms, phase: both, start: late, set: {quiet: {cpu.weight: 77}}}\n"
    "trace:\n"
    "  kprobes:\n"
    "  - {call: 'sys_*nanosleep', syscall: true, return: true}\n"
    "  - {call: cpu_weight_write_u64, args: [{index: 2}]}\n"
    "expect:\n"
    "- {cgroup: app/slow, metric: trace.sys_clock_nanosleep.latency, of: p50, min: 40ms}\n"
    "- {cgroup: app, metric: trace.sys_clock_nanosleep.calls, phase: both, min: 5}\n"
    "- {cgroup: quiet, metric: trace.sys_clock_nanosleep.calls, max: 0}\n"
    "- {metric: trace.sys_nanosleep.calls, max: 1000}\n"
    "- {metric: trace.lost, max: 0}\n"
    "- {cgroup: app/slow, metric: trace.sys_clock_nanosleep.latency, max: 1ms}\n"
    "- {metric: trace.sys_macronanosleep.calls, max: 1}\n";

static double calls_in(const Outcome *outcome, const char *cgroup, const char *figure)
{
    return json_number(outcome->result,
                       "cgroups[path=%s] metrics trace.sys_clock_nanosleep.calls %s", cgroup,
                       figure);
}

/* The step follows the freeze that ends the first phase, and is done before the last freeze. */
static void check_clock(const Outcome *outcome)
{
    GPtrArray *writes = events_of(outcome, "cpu_weight_write_u64");
    ck_assert_uint_eq(writes->len, 1);
    double written_us = json_number(writes->pdata[0], "t_us");
    JsonNode *samples = outcome_samples(outcome);
    for (guint i = 0; i < json_length(samples, "%s", ""); i++) {
        double sampled_us = json_number(samples, "[%u] t_us", i);
        gboolean counted =
            json_number(samples, "[%u] system metrics trace.cpu_weight_write_u64.calls", i) > 0;
        /* A sample's time lags by up to a tick, and by more while every CPU idles. */
        if (counted)
            ck_assert_double_lt(written_us, sampled_us + 10000);
        else
            ck_assert_double_gt(written_us, sampled_us - 1000);
    }
}

static void check_reports(const Outcome *outcome)
{
    coldread("report", outcome->folder);
    assert_contains(outcome_file(outcome, "report.html"), "trace.sys_clock_nanosleep.latency");
    assert_contains(outcome_file(outcome, "perfetto.json"), "\"cpu_weight_write_u64\"");
}

TEST(counts_reach_expectations_and_reports)
{
    Outcome *outcome = run_scenario(sleepers, "-k", "default");
    assert_verdict(outcome, "fail");
    for (guint i = 0; i < 7; i++)
        ck_assert_int_eq(json_truth(outcome->result, "expectations[%u] held", i), i < 5);
    assert_reason(outcome, "app/slow trace.sys_clock_nanosleep.latency");
    assert_reason(outcome, "no such function");
    assert_contains(outcome->out, "sys_clock_nanosleep");

    ck_assert_double_eq(calls_in(outcome, "app", "value"),
                        calls_in(outcome, "app/slow", "value") +
                            calls_in(outcome, "app/late", "value"));
    ck_assert_double_eq(calls_in(outcome, "app/late", "phases start value"), 0);
    ck_assert_double_gt(calls_in(outcome, "app/late", "phases both value"), 0);
    ck_assert_double_eq(
        json_number(outcome->result, "system metrics trace.sys_clock_nanosleep.latency count"),
        events_of(outcome, "sys_clock_nanosleep")->len);
    check_clock(outcome);
    check_reports(outcome);
}

SLOW_TEST(compare_finds_a_slower_function)
{
    for (guint i = 0; i < 6; i++) {
        const char *scenario = test_write(
            test_format("%u/naps.yaml", i),
            test_format("duration: 600ms\n"
                        "cgroups: {a: {work: [{kind: bursty, busy: 100us, sleep: %dms}]}}\n"
                        "trace: [{call: sys_clock_nanosleep, return: true}]\n",
                        i % 2 ? 200 : 1));
        const char *folder = test_format("%s/%u", i % 2 ? "new" : "old", i);
        assert_status(coldread("run", scenario, "-k", "default", "-o", folder), 0);
    }
    Outcome *outcome = coldread("compare", "old", "new", "--metric", "trace.*.latency", "--cgroup",
                                "a", "--confidence", "80%");
    assert_status(outcome, 1);
    assert_contains(outcome->out, "trace.sys_clock_nanosleep.latency");
}

TEST(the_debugger_stops_on_a_count)
{
    const char *scenario =
        test_write("churn.yaml", "cgroups: {churn: {work: [{kind: cgroup-churn}]}}\n"
                                 "trace: [{call: cgroup_attach_task, return: true}]\n");
    Outcome *outcome = coldread("debug", scenario, "-k", "default", "-c",
                                "until churn trace.cgroup_attach_task.calls > 0", "-c",
                                "trace churn", "-c", "flight");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "cgroup_attach_task");
    assert_contains(outcome->out, " ago  ");
}

TEST(a_brief_cgroup_counts_for_its_parent_and_a_doubtful_filter_gets_a_warning)
{
    ck_assert_int_eq(symlink("/usr/bin/cat", "link"), 0);
    const char *policy = test_format("- call: sys_getpgid\n"
                                     "  selectors:\n"
                                     "  - matchCgroups: [{operator: In, values: [jobs, jbos]}]\n"
                                     "  - matchBinaries: [{operator: In, values: ['%s']}]\n",
                                     test_path("link"));
    Outcome *outcome =
        run_traced("default", policy,
                   "enter jobs; for i in $(seq 20); do (enter jobs/$i; exec $CALLER time 1)\n"
                   "rmdir /sys/fs/cgroup/workload/jobs/$i; done");
    ck_assert_double_eq(
        json_number(outcome->result, "cgroups[path=jobs] metrics trace.sys_getpgid.calls value"),
        100);
    assert_contains(json_text(outcome->result, "warnings[0]"), "\"jbos\", but no such cgroup");
    assert_contains(json_text(outcome->result, "warnings[1]"), "is \"/usr/bin/cat\"");
}

SLOW_TEST(the_peek_reader_traces_too)
{
    const char *policy = test_write("syncs.yaml", "[{call: sys_sync, return: true}]");
    Outcome *outcome = coldread("exec", "-k", "default", "--reader", "peek", "--trace", policy,
                                "-o", "out", "--", "/bin/busybox", "sh", "-c", "sync; sync; sync");
    assert_status(outcome, 0);
    outcome->folder = test_path("out");
    JsonNode *result = json_parse(outcome_file(outcome, "result.json"));
    ck_assert_str_eq(json_text(result, "reader"), "peek");
    ck_assert_int_eq(json_integer(result, "system metrics trace.sys_sync.latency count"), 3);
    ck_assert_uint_eq(events_of(outcome, "sys_sync")->len, 3);
}

TEST(every_event_is_written_or_counted_as_lost)
{
    Outcome *outcome =
        run_traced("default",
                   "kprobes: [{call: sys_getpgid}]\n"
                   "options: [{name: buffer-size, value: 16K}, {name: max-events, value: 50}]",
                   "for i in 1 2 3; do $CALLER time 200; sleep 0.3; done");
    JsonNode *trace = json_find(outcome->result, "trace");
    ck_assert_int_eq(json_integer(trace, "functions[0] calls"), 3000);
    ck_assert_uint_eq(events_of(outcome, "sys_getpgid")->len, 50);
    ck_assert_int_gt(json_integer(trace, "lost_by buffer_full"), 0);
    ck_assert_int_gt(json_integer(trace, "lost_by max_events"), 0);
    ck_assert_int_eq(json_integer(trace, "lost"), 3000 - 50);
    ck_assert_int_eq(json_integer(outcome->result, "system metrics trace.lost value"), 3000 - 50);
    assert_contains(json_text(outcome->result, "warnings[0]"), "the trace lost");
}

/* Real-time spinners of the agent's own priority hold both CPUs from the start of the phase. */
TEST(results_keep_coming_from_a_wedged_guest)
{
    Outcome *outcome = run_scenario("duration: 2s\n"
                                    "stall_after: 500ms\n"
                                    "sysctls: {kernel.sched_rt_runtime_us: -1}\n"
                                    "cgroups:\n"
                                    "  victim: {work: [{kind: spin}]}\n"
                                    "  hog: {work: [{name: hog, kind: spin, count: 2, pin: true, "
                                    "policy: fifo, priority: 99, start: false}]}\n"
                                    "steps: [{at: 300ms, start: hog}]\n"
                                    "expect: [{check: no-starvation, max: 500ms}]\n"
                                    "trace: [{call: hrtimer_interrupt, return: true}]\n",
                                    "-k", "debian:6.1");
    assert_verdict(outcome, "fail");
    GPtrArray *events = events_of(outcome, "hrtimer_interrupt");
    JsonNode *last = events->pdata[events->len - 1];
    ck_assert_str_eq(json_text(last, "cgroup"), "hog");
    ck_assert_double_gt(json_number(last, "t_us"),
                        json_number(outcome->result, "duration_us") - 500000);
    ck_assert_double_gt(
        json_number(outcome->result,
                    "cgroups[path=hog] metrics trace.hrtimer_interrupt.latency count"),
        50);

    const char *postmortem = outcome_file(outcome, "postmortem.txt");
    assert_contains(postmortem, " ago  preempt ");
    assert_contains(postmortem, " ago  wakeup ");
}

static const char crowded[] = "duration: 1s\n"
                              "cgroups:\n"
                              "  sleeper: {work: [{kind: timer, period: 10ms}]}\n"
                              "  mover: {work: [{kind: affinity-churn}]}\n"
                              "  pinned: {work: [{kind: spin, affinity: 0}]}\n";

static double metric_of(const Outcome *outcome, const char *cgroup, const char *metric)
{
    return json_number(outcome->result, "cgroups[path=%s] metrics %s", cgroup, metric);
}

/* The workers count the same things in their own way. */
static void check_wakeups(const char *kernel)
{
    Outcome *outcome = run_scenario(crowded, "-k", kernel, "--trace", "wakeup-latency");
    assert_verdict(outcome, "pass");
    double wakeups = metric_of(outcome, "sleeper", "work.wakeup count");
    ck_assert_double_gt(wakeups, 5);
    assert_between(metric_of(outcome, "sleeper", "trace.wakeup.latency count"), wakeups * 0.7,
                   wakeups + 5);
    assert_between(metric_of(outcome, "sleeper", "trace.wakeup.latency p50"), 1,
                   metric_of(outcome, "sleeper", "work.wakeup p50") * 1.25);
    assert_between(metric_of(outcome, "pinned", "trace.wakeup.calls value"), 0, 3);
}

static void check_migrations(const char *kernel)
{
    Outcome *outcome = run_scenario(crowded, "-k", kernel, "--trace", "migrations");
    assert_verdict(outcome, "pass");
    double moves = metric_of(outcome, "mover", "work.migrations value");
    ck_assert_double_gt(moves, 5);
    assert_between(metric_of(outcome, "mover", "trace.migration.calls value"), moves - 2,
                   moves + 4);
    assert_between(metric_of(outcome, "pinned", "trace.migration.calls value"), 0, 1);
    GPtrArray *events = events_of(outcome, "migration");
    for (guint i = 0; i < events->len; i++)
        ck_assert_int_eq(json_integer(events->pdata[i], "args from") +
                             json_integer(events->pdata[i], "args to"),
                         1);
}

static void check_dispatch(const char *kernel)
{
    Outcome *outcome =
        run_scenario(crowded, "-k", kernel, "--trace", "sched-ext-dispatch", "--scheduler", "fifo");
    assert_verdict(outcome, "pass");
    ck_assert_double_gt(metric_of(outcome, "sleeper", "trace.scx_select_cpu.latency count"), 5);
    ck_assert_double_gt(metric_of(outcome, "sleeper", "trace.scx_enqueue.latency count"), 5);
    ck_assert_double_eq(json_number(outcome->result, "trace lost_by no_return"), 0);
    ck_assert_double_gt(metric_of(outcome, "sleeper", "trace.scx_run.latency count"), 5);
    ck_assert_double_gt(json_number(outcome->result, "system metrics trace.scx_pick.latency count"),
                        5);
}

TEST(the_shipped_policies_agree_with_the_workers)
{
    check_wakeups("default");
    check_migrations("default");
    check_dispatch("default");
}

SLOW_TEST_EACH(the_shipped_policies_work_elsewhere, "debian:6.1", "debian:6.12", "debian:7.3",
               "small")
{
    check_wakeups(param);
    check_migrations(param);
    if (g_str_has_prefix(param, "debian:6."))
        assert_verdict(run_scenario(crowded, "-k", param, "--trace", "sched-ext-dispatch"), "skip");
    else
        check_dispatch(param);
}
