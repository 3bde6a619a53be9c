/* The keys and values that occur all over a policy. */
#include "runner/scenario/load/policy/parse.h"

#define MAX_INDEX 63

static gboolean refuse(const YamlNode *node, const char *what, GError **error)
{
    return yaml_fail(node, error, "coldread does not support Tetragon's %s \"%s\"", what,
                     node->text);
}

gboolean parse_check_keys(const YamlNode *map, const char *const *known,
                          const char *const *unsupported, GError **error)
{
    for (guint i = 0; map && map->kind == YAML_MAP && i < map->count; i++)
        if (g_strv_contains(unsupported, map->keys[i]->text))
            return refuse(map->keys[i], "key", error);
    return yaml_check_map(map, known, error);
}

gboolean parse_choice(const YamlNode *node, const char *what, const char *const *known,
                      const char *const *unsupported, guint *out, GError **error)
{
    if (node && g_strv_contains(unsupported, node->text))
        return refuse(node, what, error);
    return yaml_choice(node, what, known, out, error);
}

gboolean parse_word(const YamlNode *map, const char *key, const char **out, GError **error)
{
    const YamlNode *node = yaml_require(map, key, error);
    if (!node || !yaml_string(node, out, error))
        return FALSE;
    return **out || yaml_fail(node, error, "\"%s\" is empty", key);
}

gboolean parse_index(const YamlNode *node, PolicyArg *arg, GError **error)
{
    if (node && (g_ascii_isalpha(*node->text) || *node->text == '_'))
        return yaml_string(node, &arg->name, error);
    return yaml_uint(node, 0, MAX_INDEX, &arg->index, error);
}
