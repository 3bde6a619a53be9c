/* Parses selectors. */
#include "runner/scenario/load/policy/parse.h"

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
    filter->written_operation = (Literal){.text = node->text, .location = node->location};
    filter->operation = operators[rows[choice]].operation;
    filter->negate = operators[rows[choice]].negate;
    return TRUE;
}

static gboolean parse_values(const YamlNode *map, PolicyFilter *filter, GError **error)
{
    const YamlNode *list = yaml_require(map, "values", error);
    for (guint i = 0; i < yaml_length(list); i++) {
        Literal value = {.location = yaml_item(list, i)->location};
        if (!yaml_string(yaml_item(list, i), &value.text, error))
            return FALSE;
        g_array_append_val(filter->values, value);
    }
    return list && (filter->values->len || yaml_fail(list, error, "\"values\" is empty"));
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
    const YamlNode *index = yaml_require(map, "index", error);
    PolicyArg arg = {0};
    if (!index || !parse_index(index, &arg, error))
        return FALSE;
    arg.location = index->location;
    for (*out = 0; *out < hook->arg_count; ++*out)
        if (hook->args[*out].index == arg.index && g_strcmp0(hook->args[*out].name, arg.name) == 0)
            return TRUE;
    /* Tetragon's policies for tracepoints give a position here too. */
    if (hook->kind == HOOK_TRACEPOINT && !arg.name && arg.index < MIN(COMMON_FIELDS, listed)) {
        *out = arg.index;
        return TRUE;
    }
    if (hook->arg_count == TRACE_MAX_ARGS)
        return yaml_fail(index, error, "a hook may use at most %d arguments", TRACE_MAX_ARGS);
    hook->args[hook->arg_count++] = arg;
    return TRUE;
}

static gboolean find_type(const YamlNode *map, PolicyFilter *filter, PolicyHook *hook,
                          ValueType *type, GError **error)
{
    guint unused;
    switch (filter->subject) {
    case FILTER_ARG:
        if (!find_arg(map, hook, &filter->arg, error))
            return FALSE;
        *type = hook->args[filter->arg].type;
        return TRUE;
    case FILTER_RETURN:
        *type = hook->return_arg.type;
        if (!hook->returns)
            return yaml_fail(map, error, "\"matchReturnArgs\" needs \"return: true\"");
        return yaml_uint(yaml_get(map, "index"), 0, 0, &unused, error);
    case FILTER_PID:
        *type = (ValueType){.kind = VALUE_NUMBER, .size = 4};
        return TRUE;
    default:
        *type = (ValueType){.kind = VALUE_STRING};
        return TRUE;
    }
}

static gboolean parse_filter(const YamlNode *map, FilterSubject subject, guint selector,
                             PolicyHook *hook, GError **error)
{
    PolicyFilter blank = {.subject = subject,
                          .selector = selector,
                          .values = g_array_new(FALSE, FALSE, sizeof(Literal)),
                          .location = map->location};
    g_array_append_val(hook->filters, blank);
    PolicyFilter *filter = &g_array_index(hook->filters, PolicyFilter, hook->filters->len - 1);
    ValueType type;
    return parse_check_keys(map, subjects[subject].keys, WORDS("followChildren"), error) &&
           parse_operator(map, filter, error) && parse_values(map, filter, error) &&
           yaml_bool(yaml_get(map, "followForks"), &filter->follow_forks, error) &&
           yaml_bool(yaml_get(map, "isNamespacePID"), &filter->in_namespace, error) &&
           find_type(map, filter, hook, &type, error) &&
           (type.kind == VALUE_UNKNOWN || filter_check(filter, type, error));
}

static gboolean parse_actions(const YamlNode *list, guint selector, PolicyHook *hook,
                              GError **error)
{
    for (guint i = 0; i < yaml_length(list); i++) {
        const YamlNode *map = yaml_item(list, i), *action;
        guint silent = 0;
        if (!(action = yaml_require(map, "action", error)) ||
            !parse_choice(action, "action", WORDS("Post", "NoPost"), unsupported_actions, &silent,
                          error) ||
            !parse_check_keys(map, WORDS("action"),
                              WORDS("rateLimit", "rateLimitScope", "kernelStackTrace",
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
                          WORDS("matchArgs", "matchReturnArgs", "matchBinaries", "matchPIDs",
                                "matchCgroups", "matchActions"),
                          WORDS("matchData", "matchParentBinaries", "matchNamespaces",
                                "matchNamespaceChanges", "matchCapabilities",
                                "matchCapabilityChanges", "matchReturnActions", "matchWorkloads",
                                "macros"),
                          error))
        return FALSE;
    for (FilterSubject subject = 0; subject < G_N_ELEMENTS(subjects); subject++) {
        const YamlNode *list = yaml_get(map, subjects[subject].key);
        for (guint i = 0; i < yaml_length(list); i++)
            if (!parse_filter(yaml_item(list, i), subject, selector, hook, error))
                return FALSE;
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
