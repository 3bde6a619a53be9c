#include "runner/scenario/known_failures.h"

#include "runner/scenario/load/loader.h"

guint count_known_failures(const YamlNode *node)
{
    return node && node->kind == YAML_MAP ? node->count : yaml_length(node);
}

static const YamlNode *name_at(const YamlNode *node, guint index)
{
    return node->kind == YAML_MAP ? node->keys[index] : yaml_item(node, index);
}

gboolean read_known_failure(const YamlNode *node, guint index, KnownFailure *out, GError **error)
{
    const YamlNode *why = node->kind == YAML_MAP ? node->items[index] : NULL;
    return yaml_string(name_at(node, index), &out->name, error) &&
           yaml_string(why && why->kind != YAML_NULL ? why : NULL, &out->why, error);
}

static void known_failure_clear(void *data)
{
    KnownFailure *known = data;
    g_free((char *)known->name);
    g_free((char *)known->why);
}

static GArray *load_list(const char *path, gboolean of_kselftests, GError **error)
{
    g_autoptr(YamlFile) file = yaml_file_load(path, error);
    if (!file)
        return NULL;
    const YamlNode *root = yaml_file_root(file);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(KnownFailure));
    g_array_set_clear_func(all, known_failure_clear);
    for (guint i = 0; i < count_known_failures(root); i++) {
        KnownFailure known = {.name = ""};
        if (!read_known_failure(root, i, &known, error))
            return NULL;
        if (of_kselftests && !strchr(known.name, ':')) {
            yaml_set_error(name_at(root, i), error,
                           "expected COLLECTION:TEST or COLLECTION:TEST/SUBTEST, found \"%.80s\"",
                           known.name);
            return NULL;
        }
        KnownFailure copy = {.name = g_strdup(known.name), .why = g_strdup(known.why)};
        g_array_append_val(all, copy);
    }
    return g_steal_pointer(&all);
}

GArray *known_failures_load(const char *path, GError **error)
{
    return load_list(path, TRUE, error);
}

GArray *known_findings_load(const char *path, GError **error)
{
    return load_list(path, FALSE, error);
}
