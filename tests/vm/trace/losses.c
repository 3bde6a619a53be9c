/* A call that may have matched is counted or lost, and a figure that lost one is absent. */
#include "tests/vm/trace/traced.h"

#define ON_PATH(operator, path)                                                                    \
    "args: [{index: 0, type: string, label: path}], selectors: [{"                                 \
    "matchBinaries: [{operator: Postfix, values: [-caller]}], "                                    \
    "matchArgs: [{index: 0, operator: "                                                            \
    operator", values: [" path "]}]}]"

static const char *why_absent(const Outcome *outcome, const char *cgroup, const char *metric)
{
    return json_text(outcome->result, "cgroups[path=%s] absent %s", cgroup, metric);
}

static void check_unreadable_strings(const char *kernel)
{
    Outcome *outcome = run_traced(
        kernel,
        "- {call: sys_access, name: at_entry, " ON_PATH(
            "Equal",
            "/etc/hosts") "}\n"
                          "- {call: sys_access, name: negated, " ON_PATH(
                              "NotEqual",
                              "/etc/hosts") "}\n"
                                            "- {call: sys_access, name: at_return, return: "
                                            "true, " ON_PATH(
                                                "Postfix",
                                                "/hosts") "}\n"
                                                          "- {call: sys_access, name: ruled_out, "
                                                          "return: true, " ON_PATH(
                                                              "NotPrefix",
                                                              "/") "}\n"
                                                                   "- {call: sys_execve, return: "
                                                                   "true, " ON_PATH(
                                                                       "Prefix",
                                                                       "/") "}\n"
                                                                            "- {call: sys_open, "
                                                                            "return: "
                                                                            "true, " ON_PATH(
                                                                                "Equal",
                                                                                "/tmp/fifo") "}\n",
        "mkdir /sys/fs/cgroup/workload/idle; mkfifo /tmp/fifo\n"
        "(enter a; $CALLER untouched /etc/hosts; $CALLER exec /bin/true)\n"
        "(enter waits; exec $CALLER untouched /tmp/fifo) >/dev/null 2>&1 &\n"
        "until grep -q '^2 ' /proc/$!/syscall; do sleep 0.1; done");

    GPtrArray *events = events_of(outcome, "at_return");
    ck_assert_uint_eq(events->len, 1);
    ck_assert_str_eq(json_text(events->pdata[0], "args path"), "/etc/hosts");
    const char *const figures[][2] = {
        {"a", "at_return"}, {"a", "ruled_out"}, {"a", "sys_open"}, {"idle", "at_entry"}};
    for (guint i = 0; i < G_N_ELEMENTS(figures); i++)
        ck_assert_double_eq(json_number(outcome->result,
                                        "cgroups[path=%s] metrics trace.%s.calls value",
                                        figures[i][0], figures[i][1]),
                            i == 0);

    /* Two hooks lose both calls of access(). The exec and the open() that waits are lost too. */
    ck_assert_int_eq(json_integer(outcome->result, "trace lost_by unreadable"), 6);
    ck_assert_uint_eq(events_of(outcome, "negated")->len, 0);
    assert_contains(why_absent(outcome, "a", "trace.at_entry.calls"), "could not read");
    assert_contains(why_absent(outcome, "a", "trace.sys_execve.calls"), "could not read");
    assert_contains(why_absent(outcome, "waits", "trace.sys_open.calls"), "could not read");
    assert_contains(json_text(outcome->result, "warnings[0]"), "lost 6 calls");
}

TEST(a_string_that_cannot_be_read_is_read_at_the_return_or_lost)
{
    check_unreadable_strings("default");
}

SLOW_TEST_EACH(unreadable_strings_elsewhere, "debian:6.1", "debian:6.12", "debian:7.3", "small")
{
    check_unreadable_strings(param);
}

/* Timer interrupts call ktime_get() too, and some land inside the probe of a task's call. */
static void check_nested_calls(const char *kernel, const char *single)
{
    Outcome *outcome = run_scenario(
        test_format(
            "duration: 2s\n"
            "cgroups: {a: {work: [{run: ['%s', clock, '99999999']}]}}\n"
            "trace:\n"
            "  kprobes: [{call: ktime_get}, {call: sys_futex}]\n"
            "  options: [{name: max-events, value: 0}, {name: disable-kprobe-multi, value: %s}]\n"
            "expect:\n"
            "  - {cgroup: a, metric: trace.ktime_get.calls, min: 1}\n"
            "  - {cgroup: a, metric: trace.sys_futex.calls, min: 1}\n",
            test_build_path("tests/vm/trace-caller"), single),
        "-k", kernel);
    ck_assert_int_gt(json_integer(outcome->result, "trace lost_by nested"), 0);
    ck_assert_int_ne(outcome->status, 0);
    assert_reason(outcome, "trace.ktime_get.calls");
    assert_reason(outcome, "the kernel skipped probes");
    assert_lacks(outcome_reasons(outcome), "sys_futex");
}

TEST(an_expectation_does_not_hold_on_a_count_that_the_kernel_cut_short)
{
    check_nested_calls("default", "false");
}

SLOW_TEST_EACH(single_kprobes_count_their_misses_too, STOCK_KERNELS)
{
    check_nested_calls(param, "true");
}

/* No child makes a later call, which would show that its return went unreported. */
SLOW_TEST_EACH(a_return_that_the_kernel_had_no_room_for_is_lost, STOCK_KERNELS)
{
    Outcome *outcome =
        run_traced(param, "[{call: sys_pause, return: true}]", "enter a; $CALLER crowd 1100");
    gint64 returns = events_of(outcome, "sys_pause")->len;
    gint64 lost = json_integer(outcome->result, "trace lost_by no_return");
    test_report("%d returns, %d lost", (int)returns, (int)lost);
    ck_assert_int_eq(returns + lost, 1100);
    ck_assert_int_eq(
        json_integer(outcome->result, "cgroups[path=a] metrics trace.sys_pause.calls value"), 1100);
    if (lost)
        assert_contains(why_absent(outcome, "a", "trace.sys_pause.latency"), "lost the returns");
}

/* More tasks exit inside the function than the table of open calls has room for, but not at once.
 */
SLOW_TEST(tasks_that_exit_inside_a_call_do_not_fill_the_table)
{
    Outcome *outcome = run_traced("default", "- {call: sys_exit_group, return: true}\n",
                                  "for round in 1 2 3 4 5; do\n"
                                  "  for i in $(seq 900); do (exit); done; sleep 2\n"
                                  "done");
    ck_assert_double_ge(
        json_number(outcome->result, "system metrics trace.sys_exit_group.calls total"), 4500);
    ck_assert_double_eq(json_number(outcome->result, "trace lost"), 0);
}
