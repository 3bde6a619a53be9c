/* Parses the arguments and the return value of a hook. */
#include "runner/scenario/load/policy/parse.h"

#define BUFFER_KEYS "sizeArgIndex", "returnCopy", "maxData"
#define MAX_SIZE_INDEX 64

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
    {"path", {.kind = VALUE_PATH}}, {"dentry", {.kind = VALUE_DENTRY}}, {"fd", {.kind = VALUE_FD}},
    {"linux_binprm", {.kind = VALUE_BINPRM}}, {"filename", {.kind = VALUE_FILENAME}},
    {"char_buf", {.kind = VALUE_BUFFER}}, {"nop", {.kind = VALUE_SKIPPED}},
};

static const char *const unsupported_types[] = {
    "bpf_attr", "bpf_cmd", "bpf_map", "bpf_prog", "cap_effective", "cap_inheritable",
    "cap_permitted", "capability", "char_iovec", "const_buf", "cred", "iov_iter", "kernel_cap_t",
    "kiocb", "load_info", "module", "net_device", "perf_event", "skb", "sock", "sockaddr", "socket",
    "syscall64", "user_namespace", NULL,
};
// clang-format on

gboolean parse_arg(const YamlNode *node, PolicyArg *arg, GError **error)
{
    const char *names[G_N_ELEMENTS(types) + 1] = {NULL};
    for (guint i = 0; i < G_N_ELEMENTS(types); i++)
        names[i] = types[i].name;
    guint choice = 0;
    if (!parse_check_keys(node, WORDS("index", "type", "label", "resolve", BUFFER_KEYS),
                          WORDS("source", "btfType"), error) ||
        !parse_index(yaml_get(node, "index"), arg, error) ||
        !parse_choice(yaml_get(node, "type"), "type", names, unsupported_types, &choice, error))
        return FALSE;
    arg->type = types[choice].type;
    for (const char *const *key = WORDS(BUFFER_KEYS); *key; key++)
        if (yaml_get(node, *key) && arg->type.kind != VALUE_BUFFER)
            return yaml_fail(yaml_get(node, *key), error, "\"%s\" needs the type char_buf", *key);
    arg->location = node->location;
    arg->reported = TRUE;
    return yaml_string(yaml_get(node, "label"), &arg->label, error) &&
           yaml_string(yaml_get(node, "resolve"), &arg->resolve, error);
}

/* The size is an argument like any other, which events carry only if the hook lists it. */
static gboolean find_size(const YamlNode *node, PolicyHook *hook, PolicyArg *buffer, GError **error)
{
    guint from_one = 0;
    if (!yaml_uint(node, 1, MAX_SIZE_INDEX, &from_one, error))
        return FALSE;
    PolicyArg size = {.index = from_one - 1, .location = node->location};
    if (!buffer->name && size.index == buffer->index)
        return yaml_fail(node, error, "this is the buffer itself; \"sizeArgIndex\" counts from 1");
    for (buffer->size_arg = 0; buffer->size_arg < hook->arg_count; buffer->size_arg++) {
        const PolicyArg *other = &hook->args[buffer->size_arg];
        if (other->index == size.index && !other->name && !other->resolve &&
            other->type.kind == VALUE_NUMBER)
            return TRUE;
    }
    if (hook->arg_count == TRACE_MAX_ARGS)
        return yaml_fail(node, error, "a hook may use at most %d arguments", TRACE_MAX_ARGS);
    size.type = (ValueType){.kind = VALUE_NUMBER, .size = 8, .is_signed = TRUE};
    hook->args[hook->arg_count++] = size;
    return TRUE;
}

/* Tetragon's maxData raises a limit that is beyond ours anyway. */
static gboolean parse_buffer(const YamlNode *node, PolicyHook *hook, PolicyArg *buffer,
                             GError **error)
{
    gboolean at_return = FALSE, unused;
    if (!yaml_bool(yaml_get(node, "returnCopy"), &at_return, error) ||
        !yaml_bool(yaml_get(node, "maxData"), &unused, error))
        return FALSE;
    if (!at_return && !yaml_get(node, "sizeArgIndex"))
        return yaml_fail(node, error, "a char_buf needs \"sizeArgIndex\" or \"returnCopy\"");
    if (!at_return)
        return find_size(yaml_get(node, "sizeArgIndex"), hook, buffer, error);
    if (hook->kind != HOOK_KPROBE)
        return yaml_fail(node, error, "a tracepoint has no return for \"returnCopy\"");
    ValueKind result = hook->return_arg.type.kind;
    if (hook->return_arg.resolve || (result != VALUE_UNKNOWN && result != VALUE_NUMBER))
        return yaml_fail(node, error, "\"returnCopy\" needs the return value as a number");
    hook->returns = TRUE;
    buffer->size_arg = TRACE_SOURCE_RETURN;
    return TRUE;
}

gboolean parse_args(const YamlNode *list, PolicyHook *hook, GError **error)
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
    for (guint i = 0; i < yaml_length(list); i++)
        if (hook->args[i].type.kind == VALUE_BUFFER &&
            !parse_buffer(yaml_item(list, i), hook, &hook->args[i], error))
            return FALSE;
    return TRUE;
}

gboolean parse_return(const YamlNode *node, PolicyHook *hook, GError **error)
{
    const YamlNode *arg = yaml_get(node, "returnArg");
    guint unused;
    if (!yaml_bool(yaml_get(node, "return"), &hook->returns, error) ||
        !parse_choice(yaml_get(node, "returnArgAction"), "returnArgAction", WORDS("Post"),
                      WORDS("TrackSock", "UntrackSock"), &unused, error))
        return FALSE;
    if (!arg)
        return TRUE;
    if (!hook->returns)
        return yaml_fail(arg, error, "\"returnArg\" needs \"return: true\"");
    if (yaml_get(arg, "label"))
        return yaml_fail(arg, error, "the return value cannot have a label");
    if (!parse_arg(arg, &hook->return_arg, error))
        return FALSE;
    if (hook->return_arg.type.kind == VALUE_BUFFER)
        return yaml_fail(arg, error, "the return value cannot be a char_buf");
    return (hook->return_arg.index == 0 && !hook->return_arg.name) ||
           yaml_fail(arg, error, "the index of the return value can only be 0");
}
