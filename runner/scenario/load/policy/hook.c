/* Parses a kprobe or a tracepoint, with its arguments. */
#include "runner/scenario/load/policy/parse.h"

#include <string.h>

#define SHARED_KEYS "args", "selectors", "name", "task", "slowerThan", "ignore"

// clang-format off
#define SIGNED(name, bytes) {name, {.kind = VALUE_NUMBER, .size = (bytes), .is_signed = TRUE}}
#define UNSIGNED(name, bytes) {name, {.kind = VALUE_NUMBER, .size = (bytes)}}
static const struct {
    const char *name;
    ValueType type;
} types[] = {
    {"auto", {.kind = VALUE_UNKNOWN}},
    SIGNED("int8", 1), SIGNED("sint8", 1), UNSIGNED("uint8", 1),
    SIGNED("int16", 2), SIGNED("sint16", 2), UNSIGNED("uint16", 2),
    SIGNED("int", 4), SIGNED("int32", 4), SIGNED("sint32", 4), UNSIGNED("uint32", 4),
    SIGNED("long", 8), SIGNED("int64", 8), SIGNED("sint64", 8),
    UNSIGNED("ulong", 8), UNSIGNED("uint64", 8), UNSIGNED("size_t", 8),
    {"string", {.kind = VALUE_STRING}}, {"data_loc", {.kind = VALUE_STRING}},
    {"file", {.kind = VALUE_FILE}}, {"task", {.kind = VALUE_TASK}},
};

static const char *const unsupported_types[] = {
    "bpf_attr", "bpf_cmd", "bpf_map", "bpf_prog", "cap_effective", "cap_inheritable",
    "cap_permitted", "capability", "char_buf", "char_iovec", "const_buf", "cred", "dentry", "fd",
    "filename", "iov_iter", "kernel_cap_t", "kiocb", "linux_binprm", "load_info", "module",
    "net_device", "nop", "path", "perf_event", "skb", "sock", "sockaddr", "socket", "syscall64",
    "user_namespace", NULL,
};
// clang-format on

static gboolean parse_arg(const YamlNode *node, PolicyArg *arg, GError **error)
{
    const char *names[G_N_ELEMENTS(types) + 1] = {NULL};
    for (guint i = 0; i < G_N_ELEMENTS(types); i++)
        names[i] = types[i].name;
    guint choice = 0;
    if (!parse_check_keys(node, WORDS("index", "type", "label", "resolve"),
                          WORDS("sizeArgIndex", "returnCopy", "maxData", "source", "btfType"),
                          error) ||
        !parse_index(yaml_get(node, "index"), arg, error) ||
        !parse_choice(yaml_get(node, "type"), "type", names, unsupported_types, &choice, error))
        return FALSE;
    arg->type = types[choice].type;
    arg->location = node->location;
    arg->reported = TRUE;
    return yaml_string(yaml_get(node, "label"), &arg->label, error) &&
           yaml_string(yaml_get(node, "resolve"), &arg->resolve, error);
}

static gboolean parse_args(const YamlNode *list, PolicyHook *hook, GError **error)
{
    if (yaml_length(list) > TRACE_MAX_ARGS)
        return yaml_fail(list, error, "a hook may have at most %d arguments", TRACE_MAX_ARGS);
    for (; hook->arg_count < yaml_length(list); hook->arg_count++) {
        const YamlNode *node = yaml_item(list, hook->arg_count);
        PolicyArg *arg = &hook->args[hook->arg_count];
        if (!parse_arg(node, arg, error) || !yaml_require(node, "index", error))
            return FALSE;
        for (const PolicyArg *other = hook->args; other < arg; other++)
            if (arg->label && g_strcmp0(arg->label, other->label) == 0)
                return yaml_fail(node, error, "two arguments have the label \"%s\"", arg->label);
    }
    return TRUE;
}

/* A name goes into a metric's name, or into a path in the guest. */
static gboolean check_name(const YamlNode *node, const char *also_allowed, GError **error)
{
    g_autofree char *allowed =
        g_strconcat(G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-", also_allowed, NULL);
    if (node && (!*node->text || node->text[strspn(node->text, allowed)]))
        return yaml_fail(node, error, "\"%s\" is not a name: use letters, digits, _ and -",
                         node->text);
    return TRUE;
}

/* An index, or an argument as in "args". */
static gboolean parse_task(const YamlNode *node, PolicyArg *task, GError **error)
{
    if (node && node->kind == YAML_MAP)
        return yaml_check_map(node, WORDS("index", "resolve"), error) &&
               parse_arg(node, task, error) && yaml_require(node, "index", error);
    if (node)
        task->location = node->location;
    return parse_index(node, task, error);
}

static gboolean parse_shared(const YamlNode *node, PolicyHook *hook, GError **error)
{
    const YamlNode *ignore = yaml_get(node, "ignore"), *slower = yaml_get(node, "slowerThan");
    if (slower && !hook_is_paired(hook))
        return yaml_fail(slower, error, "\"slowerThan\" needs \"%s\"",
                         hook->kind == HOOK_KPROBE ? "return: true" : "until");
    return yaml_string(yaml_get(node, "name"), &hook->name, error) &&
           check_name(yaml_get(node, "name"), "", error) &&
           yaml_duration(slower, &hook->slower_than_us, error) &&
           yaml_check_map(ignore, WORDS("callNotFound"), error) &&
           yaml_bool(yaml_get(ignore, "callNotFound"), &hook->optional, error) &&
           parse_args(yaml_get(node, "args"), hook, error) &&
           parse_selectors(yaml_get(node, "selectors"), hook, error);
}

static gboolean parse_return(const YamlNode *node, PolicyHook *hook, GError **error)
{
    const YamlNode *arg = yaml_get(node, "returnArg");
    if (!yaml_bool(yaml_get(node, "return"), &hook->returns, error))
        return FALSE;
    if (!arg)
        return TRUE;
    if (!hook->returns)
        return yaml_fail(arg, error, "\"returnArg\" needs \"return: true\"");
    if (yaml_get(arg, "label"))
        return yaml_fail(arg, error, "the return value cannot have a label");
    if (!parse_arg(arg, &hook->return_arg, error))
        return FALSE;
    return (hook->return_arg.index == 0 && !hook->return_arg.name) ||
           yaml_fail(arg, error, "the index of the return value can only be 0");
}

gboolean parse_kprobe(const YamlNode *node, PolicyHook *hook, GError **error)
{
    const YamlNode *call = yaml_get(node, "call");
    hook->kind = HOOK_KPROBE;
    hook->syscall_given = yaml_get(node, "syscall") != NULL;
    if (!parse_check_keys(node, WORDS("call", "syscall", "return", "returnArg", SHARED_KEYS),
                          WORDS("returnArgAction", "message", "tags", "data"), error) ||
        !parse_word(node, "call", &hook->place.name, error))
        return FALSE;
    hook->place.location = call->location;
    if (g_str_has_prefix(hook->place.name, "list:"))
        return yaml_fail(call, error, "coldread does not support Tetragon's lists; use a glob");
    return check_name(call, ".*?[]!", error) &&
           yaml_bool(yaml_get(node, "syscall"), &hook->syscall, error) &&
           parse_task(yaml_get(node, "task"), &hook->place.task, error) &&
           parse_return(node, hook, error) && parse_shared(node, hook, error);
}

static gboolean parse_event(const YamlNode *node, PolicyPlace *place, GError **error)
{
    const YamlNode *event = yaml_get(node, "event");
    if (event)
        place->location = event->location;
    return parse_word(node, "subsystem", &place->subsystem, error) &&
           parse_word(node, "event", &place->name, error) &&
           check_name(yaml_get(node, "subsystem"), "", error) && check_name(event, "", error) &&
           parse_task(yaml_get(node, "task"), &place->task, error);
}

gboolean parse_tracepoint(const YamlNode *node, PolicyHook *hook, GError **error)
{
    const YamlNode *until = yaml_get(node, "until");
    gboolean raw = FALSE;
    if (!parse_check_keys(node, WORDS("subsystem", "event", "raw", "until", SHARED_KEYS),
                          WORDS("message", "tags"), error) ||
        !parse_event(node, &hook->place, error) || !yaml_bool(yaml_get(node, "raw"), &raw, error) ||
        !yaml_check_map(until, WORDS("subsystem", "event", "task"), error) ||
        (until && !parse_event(until, &hook->until, error)))
        return FALSE;
    hook->kind = raw ? HOOK_RAW_TRACEPOINT : HOOK_TRACEPOINT;
    return parse_shared(node, hook, error);
}
