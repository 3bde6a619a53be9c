/* Parses selectors, and checks their filters against the types that they are applied to. */
#include "runner/monitors/trace/policy/parse.h"

#include <errno.h>
#include <string.h>

/* The fields that every tracepoint begins with. */
#define COMMON_FIELDS 4

#define SETS (1U << FILTER_PID | 1U << FILTER_CGROUP | 1U << FILTER_BINARY)
#define VALUES (1U << FILTER_ARG | 1U << FILTER_RETURN)
#define TEXTS (VALUES | 1U << FILTER_BINARY)

static const struct {
    const char *name;
    guint subjects;
    FilterOperator operation;
    gboolean negate;
} operators[] = {
    {"In", SETS, OPERATOR_EQUAL},
    {"NotIn", SETS, OPERATOR_EQUAL, TRUE},
    {"Equal", VALUES, OPERATOR_EQUAL},
    {"NotEqual", VALUES, OPERATOR_EQUAL, TRUE},
    {"Prefix", TEXTS, OPERATOR_PREFIX},
    {"NotPrefix", TEXTS, OPERATOR_PREFIX, TRUE},
    {"Postfix", TEXTS, OPERATOR_POSTFIX},
    {"NotPostfix", TEXTS, OPERATOR_POSTFIX, TRUE},
    {"Mask", VALUES, OPERATOR_MASK},
    {"GT", VALUES, OPERATOR_GREATER},
    {"GreaterThan", VALUES, OPERATOR_GREATER},
    {"LT", VALUES, OPERATOR_LESS},
    {"LessThan", VALUES, OPERATOR_LESS},
};

// clang-format off
static const char *const unsupported_operators[] = {
    "InMap", "NotInMap", "InRange", "NotInRange", "SPort", "NotSPort", "SPortPriv", "NotSPortPriv",
    "DPort", "NotDPort", "DPortPriv", "NotDPortPriv", "SAddr", "NotSAddr", "DAddr", "NotDAddr",
    "Protocol", "Family", "State", "FileType", "NotFileType", "CapabilitiesGained", "SubString",
    "SubStringIgnCase", "CelExpr", NULL,
};

static const char *const unsupported_actions[] = {
    "Sigkill", "Signal", "Override", "FollowFD", "UnfollowFD", "CopyFD", "GetUrl", "DnsLookup",
    "TrackSock", "UntrackSock", "NotifyEnforcer", "CleanupEnforcerNotification", "Set", NULL,
};
// clang-format on

static const struct {
    const char *key;
    const char *const keys[5];
} subjects[] = {
    [FILTER_PID] = {"matchPIDs", {"operator", "values", "followForks", "isNamespacePID"}},
    [FILTER_ARG] = {"matchArgs", {"operator", "values", "index", "args"}},
    [FILTER_CGROUP] = {"matchCgroups", {"operator", "values"}},
    [FILTER_BINARY] = {"matchBinaries", {"operator", "values"}},
    [FILTER_RETURN] = {"matchReturnArgs", {"operator", "values", "index"}},
};

/* Decimal, 0x hexadecimal or 0 octal. A negative one comes out in two's complement. */
static gboolean parse_number(const char *text, guint64 *out)
{
    char *end;
    errno = 0;
    *out = *text == '-' ? (guint64)g_ascii_strtoll(text, &end, 0) : g_ascii_strtoull(text, &end, 0);
    return !errno && g_ascii_isdigit(text[*text == '-']) && !*end;
}

guint64 filter_number(const PolicyFilter *filter, guint index)
{
    guint64 value;
    parse_number(yaml_item(filter->values, index)->text, &value);
    return value;
}

static gboolean check_number(const YamlNode *node, ValueType type, gboolean is_mask, GError **error)
{
    guint64 value, highest = G_MAXUINT64 >> (64 - 8 * type.size + (type.is_signed && !is_mask));
    gint64 lowest = type.is_signed ? G_MININT64 >> (64 - 8 * type.size) : 0;
    if (!parse_number(node->text, &value))
        return yaml_fail(node, error, "\"%s\" is not a whole number of at most 64 bits",
                         node->text);
    if (*node->text == '-' ? (gint64)value < lowest : value > highest)
        return yaml_fail(node, error, "%s does not fit in %s integer of %u bits", node->text,
                         type.is_signed ? "a signed" : "an unsigned", 8 * type.size);
    return TRUE;
}

static gboolean check_text(const PolicyFilter *filter, const YamlNode *node, GError **error)
{
    size_t length = strlen(node->text);
    if (length >= TRACE_TEXT_BYTES)
        return yaml_fail(node, error, "this value is %zu bytes long; the limit is %d", length,
                         TRACE_TEXT_BYTES - 1);
    if (filter->subject == FILTER_BINARY && filter->operation != OPERATOR_POSTFIX &&
        *node->text != '/')
        return yaml_fail(node, error,
                         "a binary's path is absolute, so \"%s\" matches none; give the whole "
                         "path, or use Postfix",
                         node->text);
    if (filter->subject == FILTER_CGROUP && !length)
        return yaml_fail(node, error, "a cgroup's path cannot be empty; the root is \".\"");
    return TRUE;
}

gboolean filter_is_textual(const PolicyFilter *filter, ValueType type)
{
    guint64 unused;
    if (type.kind != VALUE_TASK)
        return type.kind == VALUE_STRING || type.kind == VALUE_FILE;
    /* Numbers stand for a task's pid, and anything else for its name. */
    if (filter->operation == OPERATOR_EQUAL)
        return !parse_number(yaml_item(filter->values, 0)->text, &unused);
    return filter->operation <= OPERATOR_POSTFIX;
}

gboolean filter_check(const PolicyFilter *filter, ValueType type, GError **error)
{
    const YamlNode *operation = yaml_get(filter->node, "operator");
    gboolean textual = filter_is_textual(filter, type);
    if (filter->operation != OPERATOR_EQUAL && textual != (filter->operation <= OPERATOR_POSTFIX))
        return yaml_fail(operation, error, "%s cannot be applied to %s", operation->text,
                         value_kind_name(type.kind));
    if (type.kind == VALUE_TASK)
        type = (ValueType){VALUE_NUMBER, 4, FALSE};
    for (guint i = 0; i < yaml_length(filter->values); i++) {
        const YamlNode *value = yaml_item(filter->values, i);
        if (textual ? !check_text(filter, value, error)
                    : !check_number(value, type, filter->operation == OPERATOR_MASK, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean parse_operator(const YamlNode *map, PolicyFilter *filter, GError **error)
{
    const char *names[G_N_ELEMENTS(operators) + 1] = {NULL};
    guint rows[G_N_ELEMENTS(operators)], count = 0, choice = 0;
    for (guint i = 0; i < G_N_ELEMENTS(operators); i++) {
        if (operators[i].subjects >> filter->subject & 1) {
            names[count] = operators[i].name;
            rows[count++] = i;
        }
    }
    g_autofree char *what = g_strconcat(subjects[filter->subject].key, " operator", NULL);
    const YamlNode *node = yaml_require(map, "operator", error);
    if (!node || !parse_choice(node, what, names, unsupported_operators, &choice, error))
        return FALSE;
    filter->operation = operators[rows[choice]].operation;
    filter->negate = operators[rows[choice]].negate;
    return TRUE;
}

static gboolean parse_values(const YamlNode *map, PolicyFilter *filter, GError **error)
{
    filter->values = yaml_require(map, "values", error);
    if (!filter->values)
        return FALSE;
    for (guint i = 0; i < yaml_length(filter->values); i++) {
        const char *unused;
        if (!yaml_string(yaml_item(filter->values, i), &unused, error))
            return FALSE;
    }
    return yaml_length(filter->values) || yaml_fail(filter->values, error, "\"values\" is empty");
}

/* "index" counts the function's arguments, and "args" those that the hook lists. */
static gboolean find_arg(const YamlNode *map, PolicyHook *hook, guint *out, GError **error)
{
    const YamlNode *position = yaml_get(map, "args");
    guint listed = 0;
    while (listed < hook->arg_count && hook->args[listed].reported)
        listed++;
    if (position && (yaml_length(position) != 1 || !listed))
        return yaml_fail(position, error, "this must name exactly one of the hook's \"args\"");
    if (position)
        return yaml_uint(yaml_item(position, 0), 0, listed - 1, out, error);
    PolicyArg arg = {.node = yaml_require(map, "index", error)};
    if (!arg.node || !parse_index(arg.node, &arg, error))
        return FALSE;
    for (*out = 0; *out < hook->arg_count; ++*out)
        if (hook->args[*out].index == arg.index && g_strcmp0(hook->args[*out].name, arg.name) == 0)
            return TRUE;
    /* Tetragon's policies for tracepoints give a position here too. */
    if (hook->kind == HOOK_TRACEPOINT && !arg.name && arg.index < MIN(COMMON_FIELDS, listed)) {
        *out = arg.index;
        return TRUE;
    }
    if (hook->arg_count == TRACE_MAX_ARGS)
        return yaml_fail(arg.node, error, "a hook may use at most %d arguments", TRACE_MAX_ARGS);
    hook->args[hook->arg_count++] = arg;
    return TRUE;
}

static gboolean find_type(PolicyFilter *filter, PolicyHook *hook, ValueType *type, GError **error)
{
    guint unused;
    switch (filter->subject) {
    case FILTER_ARG:
        if (!find_arg(filter->node, hook, &filter->arg, error))
            return FALSE;
        *type = hook->args[filter->arg].type;
        return TRUE;
    case FILTER_RETURN:
        *type = hook->return_arg.type;
        if (!hook->returns)
            return yaml_fail(filter->node, error, "\"matchReturnArgs\" needs \"return: true\"");
        return yaml_uint(yaml_get(filter->node, "index"), 0, 0, &unused, error);
    case FILTER_PID:
        *type = (ValueType){VALUE_NUMBER, 4, FALSE};
        return TRUE;
    default:
        *type = (ValueType){VALUE_STRING};
        return TRUE;
    }
}

static gboolean parse_filter(PolicyFilter filter, PolicyHook *hook, GError **error)
{
    const YamlNode *map = filter.node;
    ValueType type;
    if (!parse_check_keys(map, subjects[filter.subject].keys, YAML_WORDS("followChildren"),
                          error) ||
        !parse_operator(map, &filter, error) || !parse_values(map, &filter, error) ||
        !yaml_bool(yaml_get(map, "followForks"), &filter.follow_forks, error) ||
        !yaml_bool(yaml_get(map, "isNamespacePID"), &filter.in_namespace, error) ||
        !find_type(&filter, hook, &type, error))
        return FALSE;
    g_array_append_val(hook->filters, filter);
    return type.kind == VALUE_UNKNOWN || filter_check(&filter, type, error);
}

static gboolean parse_actions(const YamlNode *list, guint selector, PolicyHook *hook,
                              GError **error)
{
    for (guint i = 0; i < yaml_length(list); i++) {
        const YamlNode *map = yaml_item(list, i), *action;
        guint silent = 0;
        if (!(action = yaml_require(map, "action", error)) ||
            !parse_choice(action, "action", YAML_WORDS("Post", "NoPost"), unsupported_actions,
                          &silent, error) ||
            !parse_check_keys(map, YAML_WORDS("action"),
                              YAML_WORDS("rateLimit", "rateLimitScope", "kernelStackTrace",
                                         "userStackTrace", "imaHash"),
                              error))
            return FALSE;
        hook->silent |= silent << selector;
    }
    return TRUE;
}

static gboolean parse_selector(const YamlNode *map, guint selector, PolicyHook *hook,
                               GError **error)
{
    if (!parse_check_keys(map,
                          YAML_WORDS("matchArgs", "matchReturnArgs", "matchBinaries", "matchPIDs",
                                     "matchCgroups", "matchActions"),
                          YAML_WORDS("matchData", "matchParentBinaries", "matchNamespaces",
                                     "matchNamespaceChanges", "matchCapabilities",
                                     "matchCapabilityChanges", "matchReturnActions",
                                     "matchWorkloads", "macros"),
                          error))
        return FALSE;
    for (FilterSubject subject = 0; subject < G_N_ELEMENTS(subjects); subject++) {
        const YamlNode *list = yaml_get(map, subjects[subject].key);
        for (guint i = 0; i < yaml_length(list); i++) {
            PolicyFilter filter = {subject, .selector = selector, .node = yaml_item(list, i)};
            if (!parse_filter(filter, hook, error))
                return FALSE;
        }
    }
    return parse_actions(yaml_get(map, "matchActions"), selector, hook, error);
}

static int compare_subjects(const void *a, const void *b)
{
    return (int)((const PolicyFilter *)a)->subject - (int)((const PolicyFilter *)b)->subject;
}

gboolean parse_selectors(const YamlNode *list, PolicyHook *hook, GError **error)
{
    hook->selector_count = yaml_length(list);
    if (hook->selector_count > POLICY_MAX_SELECTORS)
        return yaml_fail(list, error, "a hook may have at most %d selectors", POLICY_MAX_SELECTORS);
    for (guint i = 0; i < hook->selector_count; i++)
        if (!parse_selector(yaml_item(list, i), i, hook, error))
            return FALSE;
    g_array_sort(hook->filters, compare_subjects);
    return TRUE;
}
