/* Parses the lists of functions that a kprobe can stand for. */
#include "runner/scenario/load/policy/parse.h"

#include <string.h>

typedef enum { LIST_PLAIN, LIST_SYSCALLS, LIST_ALL_SYSCALLS, LIST_MATCHING } ListType;

static gboolean parse_type(const YamlNode *list, ListType *out, GError **error)
{
    const YamlNode *type = yaml_get(list, "type");
    guint choice = 0;
    if (!yaml_choice(type, "type of list",
                     WORDS("syscalls", "generated_syscalls", "generated_ftrace"), &choice, error))
        return FALSE;
    *out = type ? LIST_SYSCALLS + choice : LIST_PLAIN;
    return TRUE;
}

static gboolean check_pattern(const YamlNode *list, GError **error)
{
    const char *pattern;
    if (!parse_word(list, "pattern", &pattern, error))
        return FALSE;
    g_autoptr(GError) mistake = NULL;
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, &mistake);
    return regex || yaml_fail(yaml_get(list, "pattern"), error, "%s", mistake->message);
}

static gboolean check_list(const YamlNode *list, GError **error)
{
    const YamlNode *values = yaml_get(list, "values"), *pattern = yaml_get(list, "pattern");
    const char *text;
    ListType type;
    if (!yaml_check_map(list, WORDS("name", "type", "values", "pattern"), error) ||
        !parse_word(list, "name", &text, error) || !parse_type(list, &type, error))
        return FALSE;
    if (pattern && type != LIST_MATCHING)
        return yaml_fail(pattern, error, "\"pattern\" needs the type generated_ftrace");
    if (type >= LIST_ALL_SYSCALLS && values)
        return yaml_fail(values, error, "a generated list has no \"values\"");
    if (type < LIST_ALL_SYSCALLS && !yaml_length(values))
        return yaml_fail(list, error, "the list \"%s\" has no \"values\"", text);
    for (guint i = 0; i < yaml_length(values); i++)
        if (!yaml_string(yaml_item(values, i), &text, error))
            return FALSE;
    return type != LIST_MATCHING || check_pattern(list, error);
}

static const char *name_at(const YamlNode *lists, guint index)
{
    return yaml_get(yaml_item(lists, index), "name")->text;
}

gboolean parse_check_lists(const YamlNode *lists, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < yaml_length(lists); i++) {
        if (!check_list(yaml_item(lists, i), error))
            return FALSE;
        if (!g_hash_table_add(names, (char *)name_at(lists, i)))
            return yaml_fail(yaml_item(lists, i), error, "two lists have the name \"%s\"",
                             name_at(lists, i));
    }
    return TRUE;
}

static GArray *entries_of(const YamlNode *list)
{
    const YamlNode *values = yaml_get(list, "values"), *pattern = yaml_get(list, "pattern");
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(ListEntry));
    ListType type = LIST_PLAIN;
    parse_type(list, &type, NULL);
    ListEntry entry = {.glob = type == LIST_ALL_SYSCALLS ? "sys_*" : "*",
                       .regex = pattern ? pattern->text : NULL,
                       .is_syscall = type == LIST_SYSCALLS || type == LIST_ALL_SYSCALLS};
    for (guint i = 0; i < MAX(yaml_length(values), 1); i++) {
        entry.value = values ? yaml_item(values, i) : NULL;
        g_array_append_val(entries, entry);
    }
    return entries;
}

GArray *parse_list_entries(const YamlNode *lists, const YamlNode *call, GError **error)
{
    const char *wanted = call->text + strlen(LIST_PREFIX);
    g_autofree const char **names = g_new0(const char *, yaml_length(lists) + 1);
    for (guint i = 0; i < yaml_length(lists); i++) {
        names[i] = name_at(lists, i);
        if (g_str_equal(names[i], wanted))
            return entries_of(yaml_item(lists, i));
    }
    if (names[0])
        (void)yaml_fail_unknown(call, "list", wanted, names, error);
    else
        yaml_set_error(call, error, "the policy has no \"lists\"");
    return NULL;
}
