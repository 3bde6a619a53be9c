/* Entries meet their exits, and arguments are read right, on each way of attaching. */
#include "tests/vm/trace/traced.h"

static const char policy[] =
    "kprobes:\n"
    /* Each hook passes over every other level of the recursion. */
    "- {call: ep_loop_check_proc, return: true, args: [{index: depth}],\n"
    "   selectors: [{matchArgs: [{index: depth, operator: Equal, values: [0, 2]}]}]}\n"
    "- {call: ep_loop_check_proc, return: true, args: [{index: depth}],\n"
    "   selectors: [{matchArgs: [{index: depth, operator: Mask, values: [1]}]}]}\n"
    "- {call: sys_read, syscall: true, return: true, returnArg: {index: 0, type: int},\n"
    "   args: [{index: 2, type: size_t, label: count}], selectors: [{matchArgs: [\n"
    "     {index: 2, operator: GT, values: [999]}, {index: 2, operator: LT, values: [1040]}],\n"
    "     matchBinaries: [{operator: Postfix, values: [-caller]}],\n"
    "     matchReturnArgs: [{operator: GT, values: [999]}]}]}\n"
    "- {call: sys_getrandom, return: true, args: [{index: 1, type: size_t, label: count}],\n"
    "   selectors: [{matchArgs: [{index: 1, operator: GT, values: [1000000]}]}]}\n"
    "- {call: hrtimer_interrupt, return: true,\n"
    "   selectors: [&preempt {matchCgroups: [{operator: In, values: [preempt]}]}]}\n"
    "- {call: wake_up_new_task, args: [{index: 0}, {index: 0, resolve: real_parent.comm}],\n"
    "   selectors: [{matchArgs: [{index: 0, operator: Prefix, values: [trace-c]}]}]}\n"
    "- {call: 'vfs_[rw]*', name: pipe_io, args: [{index: 0, type: file}],\n"
    "   selectors: [{matchCgroups: [{operator: In, values: [pipe]}]}]}\n"
    "- {call: no_such_function, ignore: {callNotFound: true}}\n"
    "tracepoints:\n"
    "- {subsystem: sched, event: sched_process_exec, args: [{index: 4}, {index: 5}],\n"
    "   selectors: [{matchCgroups: [{operator: In, values: [exec]}]}]}\n"
    "- {subsystem: sched, event: sched_switch, args: [{index: 4}, {index: 5}, {index: 7}],\n"
    "   selectors: [*preempt]}\n"
    "- {subsystem: raw_syscalls, event: sys_enter, raw: true, args: [{index: 1}], selectors: [\n"
    "    {matchArgs: [{index: 1, operator: Equal, values: [121]}],\n"
    "     matchPIDs: [{operator: NotIn, isNamespacePID: true, values: [1]}]}]}\n";

static const char script[] = "$CALLER recurse; $CALLER sleep; $CALLER time 2\n"
                             "if [ -e /proc/1/ns/pid ]; then unshare -pf $CALLER time 2; fi\n"
                             "(enter preempt; exec $CALLER preempt)\n"
                             "(enter exec; exec /usr/bin/cat /dev/null)\n"
                             "(enter pipe; echo x > /dev/null; echo y) | cat > /dev/null\n";

static double end_of(JsonNode *event)
{
    return json_number(event, "t_us") + json_number(event, "duration_us");
}

static gboolean is_inside(JsonNode *inner, JsonNode *outer)
{
    return json_integer(inner, "tid") == json_integer(outer, "tid") &&
           json_number(outer, "t_us") < json_number(inner, "t_us") && end_of(inner) < end_of(outer);
}

/* Chains of 1 to 4 instances give 10 calls. Each but the outermost ends just before its caller. */
static void check_recursion(const Outcome *outcome)
{
    GPtrArray *events = events_of(outcome, "ep_loop_check_proc");
    ck_assert_uint_eq(events->len, 10);
    for (guint i = 0; i < events->len; i++) {
        gint64 depth = json_integer(events->pdata[i], "args depth");
        ck_assert_int_eq(json_integer(events->pdata[i], "hook"), depth % 2);
        if (depth == 0)
            continue;
        ck_assert_uint_lt(i + 1, events->len);
        ck_assert_int_eq(json_integer(events->pdata[i + 1], "args depth"), depth - 1);
        ck_assert(is_inside(events->pdata[i], events->pdata[i + 1]));
    }
}

static void check_sleep_and_migration(const Outcome *outcome)
{
    GPtrArray *events = events_of(outcome, "sys_read");
    ck_assert_uint_eq(events->len, 40);
    for (guint i = 0; i < events->len; i++) {
        JsonNode *event = events->pdata[i];
        ck_assert_int_eq(json_integer(event, "return"), json_integer(event, "args count"));
        ck_assert_int_eq(json_integer(event, "cpu"), 0);
    }
    ck_assert_int_eq(json_integer(outcome->result, "system metrics trace.sys_read.latency count"),
                     40);
}

static void check_preemption_and_interrupts(const Outcome *outcome)
{
    GPtrArray *calls = events_of(outcome, "sys_getrandom");
    GPtrArray *interrupts = events_of(outcome, "hrtimer_interrupt");
    guint interrupted = 0, overlapping = 0;
    ck_assert_uint_eq(calls->len, 6);
    for (guint i = 0; i < calls->len; i++) {
        JsonNode *call = calls->pdata[i];
        ck_assert_int_eq(json_integer(call, "return"), json_integer(call, "args count"));
        for (guint j = 0; j < interrupts->len; j++)
            interrupted += is_inside(interrupts->pdata[j], call);
        overlapping += i && json_number(call, "t_us") < end_of(calls->pdata[i - 1]);
    }
    ck_assert_uint_gt(interrupted, 0);
    ck_assert_uint_gt(overlapping, 0);
}

static void check_types(const Outcome *outcome)
{
    GPtrArray *forks = events_of(outcome, "wake_up_new_task");
    ck_assert_uint_eq(forks->len, 41);
    JsonNode *fork = forks->pdata[0];
    ck_assert_str_eq(json_text(fork, "args p comm"), "trace-caller");
    ck_assert_int_gt(json_integer(fork, "args p pid"), json_integer(fork, "pid"));
    ck_assert_str_eq(json_text(fork, "args p.real_parent.comm"), "trace-caller");

    GPtrArray *io = events_of(outcome, "pipe_io");
    ck_assert_uint_ge(io->len, 2);
    ck_assert_str_eq(json_text(io->pdata[io->len - 2], "args file"), "/dev/null");
    ck_assert_str_eq(json_text(io->pdata[io->len - 1], "args file"), "");
    assert_contains(json_text(outcome->result, "trace not_attached[name=no_such_function] reason"),
                    "no function");
    assert_contains(json_text(outcome->result, "absent trace.no_such_function.calls"),
                    "no function");
}

static void check_tracepoints(const Outcome *outcome)
{
    GPtrArray *execs = events_of(outcome, "sched_process_exec");
    ck_assert_uint_eq(execs->len, 1);
    ck_assert_str_eq(json_text(execs->pdata[0], "args filename"), "/usr/bin/cat");
    ck_assert_int_eq(json_integer(execs->pdata[0], "args pid"),
                     json_integer(execs->pdata[0], "pid"));

    GPtrArray *switches = events_of(outcome, "sched_switch");
    ck_assert_uint_gt(switches->len, 1);
    for (guint i = 0; i < switches->len; i++) {
        JsonNode *event = switches->pdata[i];
        ck_assert_str_eq(json_text(event, "args prev_comm"), json_text(event, "comm"));
        ck_assert_int_eq(json_integer(event, "args prev_pid"), json_integer(event, "tid"));
    }
    /* Ten more calls of getpgid() came from the first process of a namespace. */
    ck_assert_uint_eq(events_of(outcome, "sys_enter")->len, 10);
}

static void check_calls(const char *kernel)
{
    Outcome *outcome = run_traced(kernel, policy, script);
    check_recursion(outcome);
    check_sleep_and_migration(outcome);
    check_preemption_and_interrupts(outcome);
    check_types(outcome);
    check_tracepoints(outcome);
    ck_assert_int_eq(json_integer(outcome->result, "trace lost_by no_return"), 0);
}

TEST_EACH(pairs_and_reads_calls, STOCK_KERNELS)
{
    check_calls(param);
}

SLOW_TEST(pairs_and_reads_calls_on_the_built_kernel)
{
    check_calls("small");
}

/* ktime_get() returns the time at which it ran, so each event shows whether the exit was its own.
 * Timer interrupts call it too, and some of them land inside a task's call. */
SLOW_TEST_EACH(pairs_a_function_that_interrupts_itself, STOCK_KERNELS, "small")
{
    Outcome *outcome = run_traced(param,
                                  "[{call: ktime_get, return: true, selectors: ["
                                  "{matchCgroups: [{operator: In, values: [clock]}]}]}]",
                                  "enter clock; $CALLER clock 25000");
    GPtrArray *events = events_of(outcome, "ktime_get");
    ck_assert_uint_ge(events->len, 10000);
    guint nested = 0;
    for (guint i = 1; i < events->len; i++) {
        JsonNode *inner = events->pdata[i - 1], *outer = events->pdata[i];
        if (!is_inside(inner, outer))
            continue;
        nested++;
        /* Each call read the clock within its own span, which bounds the difference. */
        double read_apart_us = (json_number(outer, "return") - json_number(inner, "return")) / 1000;
        assert_between(read_apart_us, json_number(outer, "t_us") - end_of(inner),
                       end_of(outer) - json_number(inner, "t_us"));
    }
    test_report("%u of %u calls were interrupted by another", nested, events->len);
    ck_assert_uint_gt(nested, 0);
    ck_assert_int_eq(json_integer(outcome->result, "trace lost_by no_return"), 0);
}
