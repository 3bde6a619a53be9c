/* The key `after`, by which work waits until other work is ready. */
#include "runner/scenario/load/loader.h"

#define DEFAULT_TIMEOUT_US (30 * G_USEC_PER_SEC)

static gboolean check_pattern(const YamlNode *node, const char *pattern, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, &failure);

    return regex ||
           yaml_fail(node, error, "\"line\" is no regular expression: %s", failure->message);
}

gboolean load_after(ScenarioLoader *loader, const YamlNode *node, Work *work, GError **error)
{
    if (!node)
        return TRUE;

    const YamlNode *name = node, *port = yaml_get(node, "port"), *file = yaml_get(node, "file"),
                   *line = yaml_get(node, "line"), *timeout = yaml_get(node, "timeout");
    After *after = loader_keep(loader, g_new(After, 1));
    *after = (After){.timeout_us = port || file || line ? DEFAULT_TIMEOUT_US : 0,
                     .location = node->location};
    work->after = after;
    if (node->kind == YAML_MAP &&
        !(yaml_check_map(node, WORDS("work", "port", "file", "line", "timeout"), error) &&
          (name = yaml_require(node, "work", error))))
        return FALSE;
    if (!!port + !!file + !!line > 1)
        return yaml_fail(node, error,
                         "\"after\" takes just one of \"port\", \"file\" and \"line\"");
    if (!yaml_string(name, &after->name, error) ||
        !yaml_uint(port, 1, G_MAXUINT16, &after->port, error) ||
        (file && !(after->file = loader_guest_path(loader, file, error))) ||
        !yaml_string(line, &after->line, error) ||
        (line && !check_pattern(line, after->line, error)) ||
        !yaml_duration(timeout, &after->timeout_us, error))
        return FALSE;
    return !timeout || after->timeout_us > 0 ||
           yaml_fail(timeout, error, "\"timeout\" cannot be zero");
}

static gboolean refuse(const After *after, const char *why, GError **error)
{
    YamlNode place = {.location = after->location};
    return yaml_fail(&place, error, "\"after\" waits for \"%.80s\", %s", after->name, why);
}

typedef enum { NAME_UNSEEN, NAME_ON_PATH, NAME_SOUND } NameState;

/* Follows what @after waits for, and what that waits for in turn. @states is by name. */
static gboolean check_chain(const ScenarioLoader *loader, const After *after, GHashTable *states,
                            guint depth, GError **error)
{
    const GPtrArray *awaited = g_hash_table_lookup(loader->by_name, after->name);
    NameState state = GPOINTER_TO_UINT(g_hash_table_lookup(states, after->name));

    if (!awaited)
        return refuse(after, "but no work has that name", error);
    if (state == NAME_ON_PATH)
        return refuse(after, "which in the end waits for itself", error);
    if (state == NAME_SOUND)
        return TRUE;
    if (depth > SCENARIO_MAX_AFTER_DEPTH)
        return refuse(after, "at the end of too long a chain", error);

    g_hash_table_insert(states, (char *)after->name, GUINT_TO_POINTER(NAME_ON_PATH));
    for (guint i = 0; i < awaited->len; i++) {
        const Work *work = awaited->pdata[i];
        if (work->kind)
            return refuse(after, "which is built-in work; only a command can be waited for", error);
        if (work->after && !check_chain(loader, work->after, states, depth + 1, error))
            return FALSE;
    }
    g_hash_table_insert(states, (char *)after->name, GUINT_TO_POINTER(NAME_SOUND));
    return TRUE;
}

gboolean check_afters(const ScenarioLoader *loader, GError **error)
{
    g_autoptr(GHashTable) states = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < loader->scenario->work->len; i++) {
        const Work *work = loader->scenario->work->pdata[i];
        if (work->after && !check_chain(loader, work->after, states, 0, error))
            return FALSE;
    }
    return TRUE;
}
