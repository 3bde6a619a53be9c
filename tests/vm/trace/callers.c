/* Callers that are easy to miss or to mistake: 32-bit ones, those in namespaces, and the agent. */
#include "tests/vm/trace/traced.h"

#define CALLER "matchBinaries: [{operator: Postfix, values: [-caller]}]"

static const char policy[] =
    "- {call: sys_mkdir, args: [{index: 0}, {index: 1}], selectors: [{" CALLER "}]}\n"
    "- {call: __ia32_sys_mkdir, syscall: true, args: [{index: 0, type: string}]}\n"
    "- {call: __x64_sys_mkdir, selectors: [{" CALLER "}]}\n"
    "- {call: sys_openat, return: true, args: [{index: 0, type: long}, {index: 1}],\n"
    "   selectors: [{matchArgs: [{index: 1, operator: Equal, values: [/tmp/made32]}]}]}\n"
    "- {call: sys_pread64, args: [{index: 2}, {index: 3}], selectors: [{" CALLER "}]}\n"
    "- {call: sys_futex, selectors: [{matchArgs: [{index: 2, operator: Equal, values: [4242]}]}]}\n"
    "- {call: sys_getppid, selectors: [{" CALLER "}]}\n"
    "- {call: sys_sync, return: true, selectors: [{matchReturnArgs: [{operator: LT, values: "
    "[1]}]}]}\n"
    "- {call: sys_sync, name: joined, selectors: [{matchPIDs: [\n"
    "    {operator: NotIn, values: [1], isNamespacePID: true, followForks: true}]}]}\n"
    "- {call: sys_sync, name: descends, selectors: [{matchPIDs: [\n"
    "    {operator: In, values: [1], isNamespacePID: true, followForks: true}]}]}\n"
    "- {call: sys_sync, name: outside, selectors: [{matchPIDs: [\n"
    "    {operator: In, values: [0], isNamespacePID: true}]}]}\n"
    "- {call: sys_sync, return: true}\n"
    "- {call: sys_sync}\n"
    "- {call: kernel_clone, selectors: [&agent {matchPIDs: [{operator: In, values: [1]}]}]}\n"
    "- {call: wake_up_new_task, args: [{index: 0, resolve: real_parent}], selectors: [*agent]}\n";

/* sync is called once outside a namespace, twice below its first process, and thrice by a process
 * that joined it. */
static const char script[] =
    "$CALLER 32-bit /tmp/made32; sync; mkfifo /tmp/ready\n"
    "unshare -pf sh -c 'sync; sync; echo >/tmp/ready; exec sleep 999' & read line </tmp/ready\n"
    "for i in 1 2 3; do nsenter --pid=/proc/$!/ns/pid_for_children sync; done\n"
    "kill -9 $!";

static JsonNode *only_event(const Outcome *outcome, const char *function)
{
    GPtrArray *events = events_of(outcome, function);
    ck_assert_msg(events->len == 1, "%s has %u events", function, events->len);
    return events->pdata[0];
}

static void check_32_bit_calls(const Outcome *outcome)
{
    JsonNode *made = only_event(outcome, "sys_mkdir");
    ck_assert_str_eq(json_text(made, "args pathname"), "/tmp/made32");
    ck_assert_int_eq(json_integer(made, "args mode"), 0750);
    ck_assert_str_eq(json_text(only_event(outcome, "__ia32_sys_mkdir"), "args pathname"),
                     "/tmp/made32");
    ck_assert_uint_eq(events_of(outcome, "__x64_sys_mkdir")->len, 0);

    JsonNode *opened = only_event(outcome, "sys_openat");
    ck_assert_int_eq(json_integer(opened, "args dfd"), -100);
    ck_assert_int_eq(json_integer(opened, "return"), 3);
    JsonNode *read = only_event(outcome, "sys_pread64");
    ck_assert_int_eq(json_integer(read, "args count"), 77);
    ck_assert_int_eq(json_integer(read, "args pos"), (3LL << 32) + 5);
    only_event(outcome, "sys_futex");
    only_event(outcome, "sys_getppid");
}

static void check_callers(const char *kernel)
{
    Outcome *outcome = run_traced(kernel, policy, script);
    check_32_bit_calls(outcome);
    ck_assert_uint_eq(events_of(outcome, "outside")->len, 1);
    ck_assert_uint_eq(events_of(outcome, "descends")->len, 2);
    ck_assert_uint_eq(events_of(outcome, "joined")->len, 3);

    /* Three hooks match each of the six calls. */
    ck_assert_uint_eq(events_of(outcome, "sys_sync")->len, 18);
    ck_assert_int_eq(json_integer(outcome->result, "system metrics trace.sys_sync.calls value"), 6);
    ck_assert_int_eq(json_integer(outcome->result, "system metrics trace.sys_sync.latency count"),
                     6);

    ck_assert_str_eq(json_text(only_event(outcome, "kernel_clone"), "comm"), "coldread-agent");
    ck_assert_str_eq(json_text(only_event(outcome, "wake_up_new_task"), "args p.real_parent comm"),
                     "coldread-agent");
}

TEST(are_told_apart)
{
    check_callers("default");
}

SLOW_TEST_EACH(are_told_apart_elsewhere, "debian:6.1", "debian:6.12", "debian:7.3")
{
    check_callers(param);
}
