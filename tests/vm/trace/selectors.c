/* Each selector has a set of binaries of its own. Were the sets shared, there would be 4 events. */
#include "tests/vm/trace/traced.h"

#define HOOK                                                                                       \
    "  - call: fd_install\n"                                                                       \
    "    syscall: false\n"                                                                         \
    "    args: [{index: 0, type: int}, {index: 1, type: file}]\n"                                  \
    "    selectors:\n"
#define SELECTOR(binary, file)                                                                     \
    "    - matchBinaries: [{operator: In, values: [" binary "]}]\n"                                \
    "      matchArgs: [{index: 1, operator: Equal, values: [" file "]}]\n"
#define DOCUMENT                                                                                   \
    "apiVersion: cilium.io/v1alpha1\nkind: TracingPolicy\nmetadata: {name: two-readers}\n"         \
    "spec:\n  kprobes:\n"
#define CAT SELECTOR("/usr/bin/cat", "/etc/passwd")
#define TAIL SELECTOR("/usr/bin/tail", "/etc/shadow")

/* @counter is the member that tells the second event's selector or hook from the first's. */
static void check_two_events(const char *kernel, const char *policy, const char *counter)
{
    Outcome *outcome = run_traced(kernel, policy,
                                  "mkdir -p /etc; echo a > /etc/passwd; echo b > /etc/shadow\n"
                                  "for program in cat tail; do for file in passwd shadow; do\n"
                                  "  /usr/bin/$program /etc/$file; done; done");
    ck_assert_str_eq(outcome->out, "a\nb\na\nb\n");
    GPtrArray *events = events_of(outcome, "fd_install");
    ck_assert_uint_eq(events->len, 2);
    for (guint i = 0; i < events->len; i++) {
        JsonNode *event = events->pdata[i];
        ck_assert_str_eq(json_text(event, "binary"), i ? "/usr/bin/tail" : "/usr/bin/cat");
        ck_assert_str_eq(json_text(event, "args file"), i ? "/etc/shadow" : "/etc/passwd");
        ck_assert_int_eq(json_integer(event, "args fd"), 3);
        ck_assert_int_eq(json_integer(event, counter), i);
    }
    ck_assert_int_eq(json_integer(outcome->result, "system metrics trace.fd_install.calls value"),
                     2);
    ck_assert_int_eq(json_integer(outcome->result, "trace lost"), 0);

    gboolean has_fprobe = !g_str_equal(kernel, "debian:6.1");
    ck_assert_str_eq(json_text(outcome->result, "trace attach"),
                     has_fprobe ? "kprobe.multi" : "kprobe");
    ck_assert_int_eq(strstr(outcome->err, "attaches single kprobes") == NULL, has_fprobe);
}

TEST_EACH(two_selectors_of_one_hook, STOCK_KERNELS)
{
    check_two_events(param, DOCUMENT HOOK CAT TAIL, "selector");
}

TEST(two_hooks_of_one_function)
{
    check_two_events("default", "kprobes:\n" HOOK CAT HOOK TAIL, "hook");
}

SLOW_TEST_EACH(both_forms_elsewhere, "debian:6.1", "debian:6.12", "debian:7.3", "small")
{
    check_two_events(param, DOCUMENT HOOK CAT TAIL, "selector");
    check_two_events(param, "kprobes:\n" HOOK CAT HOOK TAIL, "hook");
}
