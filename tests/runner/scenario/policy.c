#include "runner/scenario/policy.h"
#include "runner/base/error.h"
#include "tests/runner/scenario/fixture.h"

static Policy *load(const char *text, GError **error)
{
    static guint count;
    return policy_load(test_write(test_format("%u/policy.yaml", ++count), text), NULL, error);
}

static Policy *parse(const char *text)
{
    g_autoptr(GError) error = NULL;
    Policy *policy = load(text, &error);
    assert_no_error(error);
    return test_keep(policy);
}

static const char *refusal(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Policy) policy = load(text, &error);
    ck_assert_msg(!policy, "accepted: %s", text);
    ck_assert(error_is_usage(error));
    assert_contains(error->message, "policy.yaml:");
    return test_format("%s", error->message);
}

static const PolicyHook *hook_at(const Policy *policy, guint index)
{
    ck_assert_uint_lt(index, policy->hooks->len);
    return policy->hooks->pdata[index];
}

static const PolicyFilter *filter_at(const PolicyHook *hook, guint index)
{
    ck_assert_uint_lt(index, hook->filters->len);
    return &g_array_index(hook->filters, PolicyFilter, index);
}

static char *with_selector(const char *type, const char *selector)
{
    return test_format("[{call: f, args: [{index: 0, type: %s}], selectors: [{%s}]}]", type,
                       selector);
}

static char *with_value(const char *type, const char *operation, const char *value)
{
    return with_selector(type, test_format("matchArgs: [{index: 0, operator: %s, values: ['%s']}]",
                                           operation, value));
}

static void check_form(const char *text)
{
    const Policy *policy = parse(text);
    ck_assert_uint_eq(policy->hooks->len, 1);
    const PolicyHook *hook = hook_at(policy, 0);
    ck_assert_str_eq(hook->place.name, "fd_install");
    ck_assert_uint_eq(hook->arg_count, 1);
    ck_assert_uint_eq(hook->args[0].index, 1);
    ck_assert_int_eq(hook->args[0].type.kind, VALUE_FILE);
}

TEST(reads_every_form_alike)
{
    check_form("- {call: fd_install, args: [{index: 1, type: file}]}");
    check_form("kprobes: [{call: fd_install, args: [{index: 1, type: file}]}]");
    check_form("\xef\xbb\xbfkprobes:\r\n- call: \"fd_install\"\r\n  args:\r\n  - index: 1\r\n"
               "    type: \"file\"\r\n");
    check_form("{apiVersion: cilium.io/v1alpha1, kind: TracingPolicy, metadata: {name: x}, spec: "
               "{kprobes: [{call: fd_install, syscall: false, args: [{index: 1, type: file}]}]}}");
}

TEST(keeps_each_filter_with_its_selector_and_puts_the_cheap_ones_first)
{
    const PolicyHook *hook = hook_at(parse("- call: f\n"
                                           "  selectors:\n"
                                           "  - matchBinaries: [{operator: NotIn, values: [/a]}]\n"
                                           "  - matchArgs: [{index: 2, operator: lt, values: 5}]\n"
                                           "    matchActions: [{action: NoPost}]\n"),
                                     0);
    ck_assert_int_eq(filter_at(hook, 0)->subject, FILTER_ARG);
    ck_assert_int_eq(filter_at(hook, 0)->operation, OPERATOR_LESS);
    ck_assert_uint_eq(filter_at(hook, 0)->selector, 1);
    ck_assert_int_eq(filter_at(hook, 1)->subject, FILTER_BINARY);
    ck_assert(filter_at(hook, 1)->negate);
    ck_assert_uint_eq(filter_at(hook, 1)->selector, 0);
    ck_assert_uint_eq(hook->silent, 2);
    ck_assert_uint_eq(hook->args[0].index, 2);
    ck_assert(!hook->args[0].reported);
}

TEST(finds_an_argument_by_index_or_by_position)
{
    const Policy *policy = parse("tracepoints:\n"
                                 "- subsystem: s\n"
                                 "  event: e\n"
                                 "  args: [{index: 5}, {index: 4}]\n"
                                 "  selectors:\n"
                                 "  - matchArgs:\n"
                                 "    - {index: 4, operator: Equal, values: [1]}\n"
                                 "    - {args: [0], operator: Equal, values: [1]}\n"
                                 "    - {index: 1, operator: Equal, values: [1]}\n");
    ck_assert_uint_eq(filter_at(hook_at(policy, 0), 0)->arg, 1);
    ck_assert_uint_eq(filter_at(hook_at(policy, 0), 1)->arg, 0);
    ck_assert_uint_eq(filter_at(hook_at(policy, 0), 2)->arg, 1);
}

TEST(reads_numbers_as_tetragon_does)
{
    static const struct {
        const char *type, *operation, *text;
        guint64 value;
    } cases[] = {
        {"int", "Equal", "0x200", 512},
        {"int", "Equal", "0644", 420},
        {"int8", "GT", "-128", -128ULL},
        {"int", "Mask", "0x80000000", 1U << 31},
        {"uint64", "LT", "18446744073709551615", G_MAXUINT64},
        {"int64", "LT", "-9223372036854775808", 1ULL << 63},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Policy *policy = parse(with_value(cases[i].type, cases[i].operation, cases[i].text));
        ck_assert_uint_eq(filter_number(filter_at(hook_at(policy, 0), 0), 0), cases[i].value);
    }
}

TEST(refuses_values_that_do_not_suit_the_type)
{
    assert_contains(refusal(with_value("int8", "Equal", "128")), "does not fit in a signed");
    assert_contains(refusal(with_value("int8", "Equal", "-129")), "does not fit in a signed");
    assert_contains(refusal(with_value("uint32", "Equal", "-1")), "does not fit in an unsigned");
    assert_contains(refusal(with_value("uint64", "GT", "18446744073709551616")), "64 bits");
    assert_contains(refusal(with_value("int", "Equal", "12abc")), "not a whole number");
    assert_contains(refusal(with_value("int", "Equal", "")), "not a whole number");
    assert_contains(refusal(with_value("int", "Prefix", "1")),
                    "Prefix cannot be applied to a number");
    assert_contains(refusal(with_value("file", "Mask", "1")), "Mask cannot be applied to a file");
}

TEST(refuses_a_path_past_the_limit)
{
    const char *longest = test_format("/%0254d", 0), *longer = test_format("/%0255d", 0);
    const char *binaries = test_format("matchBinaries: [{operator: In, values: [%s]}]", longer);
    parse(with_value("file", "Equal", longest));
    assert_contains(refusal(with_value("file", "Postfix", longer)),
                    "256 bytes long; the limit is 255");
    assert_contains(refusal(with_selector("int", binaries)), "the limit is 255");
}

TEST(refuses_by_name_what_it_does_not_support)
{
    static const char *const cases[][2] = {
        {"uprobes: []", "key \"uprobes\""},
        {"{kind: TracingPolicyNamespaced, spec: {}}", "kind \"TracingPolicyNamespaced\""},
        {"spec: {podSelector: {}}", "key \"podSelector\""},
        {"[{call: f, returnArgAction: TrackSock}]", "returnArgAction \"TrackSock\""},
        {"[{call: f, args: [{index: 0, type: sock}]}]", "type \"sock\""},
        {"[{call: f, args: [{index: 0, btfType: sock}]}]", "key \"btfType\""},
        {"[{call: f, selectors: [{matchNamespaces: []}]}]", "key \"matchNamespaces\""},
        {"[{call: f, selectors: [{matchActions: [{action: Sigkill}]}]}]", "action \"Sigkill\""},
        {"[{call: f, selectors: [{matchActions: [{action: Post, rateLimit: 1m}]}]}]",
         "key \"rateLimit\""},
        {"[{call: f, selectors: [{matchArgs: [{index: 0, operator: InMap, values: [1]}]}]}]",
         "matchArgs operator \"InMap\""},
        {"[{call: f, selectors: [{matchBinaries: [{followChildren: true}]}]}]",
         "key \"followChildren\""},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(refusal(cases[i][0]),
                        test_format("not support Tetragon's %s", cases[i][1]));
}

TEST(names_the_cause_of_a_mistake)
{
    static const char *const cases[][2] = {
        {"", "no kprobes and no tracepoints"},
        {"kprobe: []", "\"kprobes\""},
        {"[{cal: f}]", "\"call\""},
        {"[{args: []}]", "\"call\""},
        {"[{call: 'a b'}]", "is not a name"},
        {"[{call: f, args: [{type: int}]}]", "\"index\""},
        {"[{call: f, args: [{index: 0, type: strng}]}]", "\"string\""},
        {"[{call: f, args: [{index: 0, label: a}, {index: 1, label: a}]}]", "two arguments"},
        {"[{call: f, returnArg: {type: int}}]", "needs \"return: true\""},
        {"[{call: f, slowerThan: 1ms}]", "needs \"return: true\""},
        {"[{call: f, selectors: [{matchReturnArgs: [{operator: Equal, values: [0]}]}]}]",
         "needs \"return: true\""},
        {"[{call: f, selectors: [{matchBinaries: [{operator: In, values: [cat]}]}]}]", "absolute"},
        {"[{call: f, selectors: [{matchBinaries: [{operator: In, values: []}]}]}]", "is empty"},
        {"[{call: f, selectors: [{matchPIDs: [{operator: Prefix, values: [1]}]}]}]", "NotIn"},
        {"[{call: f, selectors: [{matchCgroup: []}]}]", "\"matchCgroups\""},
        {"[{call: 'list:dups'}]", "has no \"lists\""},
        {"{lists: [{name: dups, values: [f]}], kprobes: [{call: 'list:dup'}]}", "\"dups\""},
        {"{lists: [{name: a, values: [f]}, {name: a, values: [g]}]}", "two lists"},
        {"{lists: [{name: a}]}", "has no \"values\""},
        {"{lists: [{name: a, values: ['f g']}], kprobes: [{call: 'list:a'}]}", "is not a name"},
        {"{lists: [{name: a, type: generated_ftrace}]}", "\"pattern\""},
        {"{lists: [{name: a, type: generated_ftrace, pattern: '('}]}", "regular expression"},
        {"{lists: [{name: a, type: generated_syscalls, values: [f]}]}", "a generated list"},
        {"[{call: f, args: [{index: 0, returnCopy: true}]}]", "needs the type char_buf"},
        {"[{call: f, args: [{index: 1, type: char_buf}]}]", "needs \"sizeArgIndex\""},
        {"[{call: f, args: [{index: 1, type: char_buf, sizeArgIndex: 2}]}]", "counts from 1"},
        {"tracepoints: [{subsystem: s, event: e, args: [{index: 4, type: char_buf, returnCopy: "
         "true}]}]",
         "has no return"},
        {"[{call: f, args: [{index: 0, type: nop}],"
         "  selectors: [{matchArgs: [{index: 0, operator: Equal, values: [1]}]}]}]",
         "cannot be applied to an argument of the type nop"},
        {"[{call: f, args: [{index: 0, type: fd}],"
         "  selectors: [{matchArgs: [{index: 0, operator: GT, values: [1]}]}]}]",
         "GT cannot be applied to an fd"},
        {"[{call: f, tags: [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q]}]",
         "at most 16 tags"},
        {"tracepoints: [{subsystem: .., event: e}]", "is not a name"},
        {"{kprobes: [{call: f}], options: [{name: buffer-size, value: 1}]}", "from 4 KiB"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(refusal(cases[i][0]), cases[i][1]);
}

static char *repeated(const char *item, guint count)
{
    g_autoptr(GString) list = g_string_new(item);
    while (--count)
        g_string_append_printf(list, ", %s", item);
    return test_format("[%s]", list->str);
}

TEST(refuses_more_than_its_limits)
{
    parse(repeated("{call: f}", POLICY_MAX_HOOKS));
    assert_contains(refusal(repeated("{call: f}", POLICY_MAX_HOOKS + 1)), "at most 256 hooks");
    parse(test_format("[{call: f, selectors: %s}]", repeated("{}", POLICY_MAX_SELECTORS)));
    assert_contains(refusal(test_format("[{call: f, selectors: %s}]", repeated("{}", 33))),
                    "at most 32 selectors");
    assert_contains(refusal(test_format("[{call: f, args: %s}]", repeated("{index: 0}", 7))),
                    "at most 6 arguments");
    const char *pids = test_format("matchPIDs: [{operator: In, values: %s}]",
                                   repeated("1", POLICY_MAX_VALUES + 1));
    assert_contains(refusal(with_selector("int", pids)), "16385 values");
}

TEST(reads_options)
{
    const Policy *policy = parse("kprobes: [{call: f}]\n"
                                 "options:\n"
                                 "- {name: disable-kprobe-multi, value: '1'}\n"
                                 "- {name: flight-recorder, value: 'false'}\n"
                                 "- {name: buffer-size, value: 2 MiB}\n"
                                 "- {name: max-events, value: '7'}\n");
    ck_assert(policy->single_kprobes);
    ck_assert(!policy->flight_recorder);
    ck_assert_uint_eq(policy->buffer_bytes, 2 << 20);
    ck_assert_uint_eq(policy->max_events, 7);
}

TEST_EACH(finds_a_shipped_policy, "flight-recorder", "migrations", "sched-ext-dispatch",
          "scheduler-calls", "wakeup-latency")
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Policy) policy = policy_load(param, NULL, &error);
    assert_no_error(error);
    ck_assert(policy->flight_recorder);
    ck_assert(!policy_load(test_format("%sx", param), NULL, &error));
    assert_contains(error->message, test_format("did you mean \"%s\"?", param));
}

TEST(a_call_may_name_a_function_of_the_scheduler)
{
    const Policy *policy = parse("[{call: 'bpf:mine_*'}, {call: mine}]");
    ck_assert(hook_at(policy, 0)->in_scheduler && !hook_at(policy, 1)->in_scheduler);
    ck_assert_str_eq(hook_at(policy, 0)->place.name, "mine_*");
    assert_contains(refusal("[{call: 'bpf:'}]"), "\"bpf:\" is not a name");
    assert_contains(refusal("[{call: 'bpf:a/b'}]"), "is not a name");
    assert_contains(refusal("[{call: 'bpf:f', syscall: true}]"), "not a system call");
}

TEST(lists_the_shipped_policies_in_order)
{
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(policy_load("nonesuch", NULL, &error));
    assert_contains(
        error->message,
        "flight-recorder, migrations, sched-ext-dispatch, scheduler-calls, wakeup-latency");
}

TEST(a_scenario_brings_its_policy_or_the_fault_in_it)
{
    const Scenario *scenario = load_good("cgroups: {}\ntrace: [{call: f}]");
    ck_assert_str_eq(scenario->trace->name, "s");
    ck_assert_str_eq(test_keep(location_text(hook_at(scenario->trace, 0)->place.location)),
                     "s.yaml:2:16");

    scenario = load_good("cgroups: {}\ntrace: migrations");
    ck_assert_str_eq(scenario->trace_name, "migrations");
    ck_assert_uint_gt(scenario->trace->hooks->len, 0);

    scenario = load_good("cgroups: {}\ntrace: migration");
    ck_assert_ptr_null(scenario->trace);
    assert_contains(scenario->trace_error->message, "s.yaml:2:8: there is no file or shipped");
}
