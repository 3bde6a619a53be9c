#include "tests/bench/run/figures.h"
#include "tests/vm/trace/traced.h"

#include <math.h>

#define KERNEL "default"

static double attach_us(const char *hooks, gboolean single, guint *functions)
{
    const char *policy =
        test_format("kprobes: %s\noptions: [{name: disable-kprobe-multi, value: %s}]", hooks,
                    single ? "true" : "false");
    Outcome *outcome = run_traced(KERNEL, policy, "true");
    ck_assert_str_eq(json_text(outcome->result, "trace attach"),
                     single ? "kprobe" : "kprobe.multi");
    *functions = json_length(outcome->result, "trace functions");
    return json_number(outcome->result, "trace attach_us");
}

/* The first hundred of the 64-bit system calls. */
static char *hundred_hooks(void)
{
    Outcome *all = run_traced(KERNEL, "[{call: '__x64_sys_*', syscall: true}]", "true");
    g_autoptr(GString) hooks = g_string_new(NULL);
    for (guint i = 0; i < 100; i++)
        g_string_append_printf(hooks, "{call: %s}, ",
                               json_text(all->result, "trace functions[%u] name", i));
    return test_format("[%s]", hooks->str);
}

SLOW_TEST(attaching_at_once_against_singly)
{
    const char *hooks = hundred_hooks();
    guint multi_count, single_count;
    double multi_us = attach_us(hooks, FALSE, &multi_count);
    double single_us = attach_us(hooks, TRUE, &single_count);
    test_report("100 functions: kprobe.multi %.0f ms, single kprobes %.0f ms", multi_us / 1000,
                single_us / 1000);
    ck_assert_uint_eq(multi_count, 100);
    ck_assert_uint_eq(single_count, 100);
    check_ratio("single kprobes / kprobe.multi", single_us / multi_us, 15, INFINITY);
}

/* Under --icount the guest's clock counts instructions, so the host's load does not show. */
static double call_ns(const char *hook, guint expected_calls)
{
    /* The walk of the binary's path must not depend on where the project lies. */
    Outcome *outcome = run_traced_with("--icount", KERNEL, test_format("[%s]", hook),
                                       "cp $CALLER /tmp/caller; /tmp/caller time 2000");
    ck_assert_int_eq(json_integer(outcome->result, "trace functions[0] calls"), expected_calls);
    return g_ascii_strtod(outcome->out, NULL);
}

/* A ratio far below its figure means that the probe no longer does the work. */
SLOW_TEST(cost_of_a_call)
{
    static const struct {
        const char *what, *keys;
        guint calls;
        double ratio; /* to a call that is not traced, as docs/performance.md gives it */
    } cases[] = {
        {.what = "filtered out by a number",
         .keys = "selectors: [{matchArgs: [{index: 0, operator: Equal, values: [7]}]}]",
         .ratio = 6.0},
        {.what = "filtered out by its binary",
         .keys = "selectors: [{matchBinaries: [{operator: In, values: [/none]}]}]",
         .ratio = 14.5},
        {.what = "counted",
         .keys = "selectors: [{matchActions: [{action: NoPost}]}]",
         .calls = 10000,
         .ratio = 6.5},
        {.what = "timed and posted",
         .keys = "return: true, args: [{index: 0}]",
         .calls = 10000,
         .ratio = 42.6},
    };
    double bare_ns = call_ns("{call: sys_getsid}", 0);
    test_report("getpgid() not traced: %.0f ns", bare_ns);
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        double ns = call_ns(test_format("{call: sys_getpgid, %s}", cases[i].keys), cases[i].calls);
        check_ratio(cases[i].what, ns / bare_ns, 0.6 * cases[i].ratio, 1.25 * cases[i].ratio);
    }
}
