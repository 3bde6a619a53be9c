/* Takes values out of the tree, and says where they are wrong. */
#include "runner/base/yaml/yaml.h"

#include "runner/base/units.h"

static gboolean fail_expected(const YamlNode *node, const char *wanted, GError **error)
{
    static const char *const found[] = {
        [YAML_NULL] = "nothing", [YAML_LIST] = "a list", [YAML_MAP] = "a map"};

    if (node->kind == YAML_SCALAR)
        return yaml_fail(node, error, "expected %s, found \"%.80s\"", wanted, node->text);
    return yaml_fail(node, error, "expected %s, found %s", wanted, found[node->kind]);
}

const YamlNode *yaml_get(const YamlNode *map, const char *key)
{
    for (guint i = 0; map && map->kind == YAML_MAP && i < map->count; i++)
        if (g_str_equal(map->keys[i]->text, key))
            return map->items[i];
    return NULL;
}

const YamlNode *yaml_require(const YamlNode *map, const char *key, GError **error)
{
    const YamlNode *value = yaml_get(map, key);
    if (!value)
        yaml_set_error(map, error, "the key \"%s\" is missing", key);
    return value;
}

gboolean yaml_check_map(const YamlNode *node, const char *const *known, GError **error)
{
    if (!node || node->kind == YAML_NULL)
        return TRUE;
    if (node->kind != YAML_MAP)
        return fail_expected(node, "a map of keys and values", error);
    for (guint i = 0; known && i < node->count; i++)
        if (!g_strv_contains(known, node->keys[i]->text))
            return yaml_fail_unknown(node->keys[i], "key", node->keys[i]->text, known, error);
    return TRUE;
}

guint yaml_length(const YamlNode *node)
{
    if (!node || node->kind == YAML_NULL)
        return 0;
    return node->kind == YAML_LIST ? node->count : 1;
}

const YamlNode *yaml_item(const YamlNode *node, guint index)
{
    return node->kind == YAML_LIST ? node->items[index] : node;
}

static gboolean check_scalar(const YamlNode *node, const char *wanted, GError **error)
{
    return node->kind == YAML_SCALAR || fail_expected(node, wanted, error);
}

gboolean yaml_string(const YamlNode *node, const char **out, GError **error)
{
    if (!node)
        return TRUE;
    *out = node->text;
    return check_scalar(node, "a single value", error);
}

gboolean yaml_bool(const YamlNode *node, gboolean *out, GError **error)
{
    if (!node)
        return TRUE;
    g_autofree char *word = g_ascii_strdown(node->text, -1);
    *out = g_strv_contains(WORDS("true", "yes", "on"), word);
    return *out || g_strv_contains(WORDS("false", "no", "off"), word) ||
           fail_expected(node, "true or false", error);
}

gboolean yaml_int(const YamlNode *node, gint64 min, gint64 max, gint64 *out, GError **error)
{
    if (!node)
        return TRUE;
    gboolean hex = g_ascii_strncasecmp(node->text, "0x", 2) == 0;
    if (g_ascii_string_to_signed(node->text + (hex ? 2 : 0), hex ? 16 : 10, min, max, out, NULL))
        return TRUE;
    g_autofree char *wanted =
        g_strdup_printf("a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT, min, max);
    return fail_expected(node, wanted, error);
}

gboolean yaml_uint(const YamlNode *node, guint min, guint max, guint *out, GError **error)
{
    gint64 value = 0;
    if (!yaml_int(node, min, max, &value, error))
        return FALSE;
    if (node)
        *out = value;
    return TRUE;
}

gboolean yaml_duration(const YamlNode *node, guint64 *out_us, GError **error)
{
    return !node || (check_scalar(node, "a duration such as 100ms", error) &&
                     (units_parse_duration(node->text, out_us, error) || yaml_locate(node, error)));
}

gboolean yaml_size(const YamlNode *node, guint64 *out_bytes, GError **error)
{
    return !node || (check_scalar(node, "a size such as 512M", error) &&
                     (units_parse_size(node->text, out_bytes, error) || yaml_locate(node, error)));
}

gboolean yaml_share(const YamlNode *node, double *out, GError **error)
{
    return !node || (check_scalar(node, "a share such as 90%", error) &&
                     (units_parse_share(node->text, out, error) || yaml_locate(node, error)));
}

gboolean yaml_choice(const YamlNode *node, const char *what, const char *const *choices, guint *out,
                     GError **error)
{
    if (!node)
        return TRUE;
    if (!check_scalar(node, "a word", error))
        return FALSE;
    for (guint i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(choices[i], node->text) == 0) {
            *out = i;
            return TRUE;
        }
    }
    return yaml_fail_unknown(node, what, node->text, choices, error);
}

gboolean yaml_strings(const YamlNode *node, char ***out, GError **error)
{
    if (!node)
        return TRUE;
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (guint i = 0; i < yaml_length(node); i++) {
        const char *text = "";
        if (!yaml_string(yaml_item(node, i), &text, error))
            return FALSE;
        g_strv_builder_add(strings, text);
    }
    *out = g_strv_builder_end(strings);
    return TRUE;
}
