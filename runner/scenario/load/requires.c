/* What a scenario requires of the kernel and the machine, and needs of the scheduler. */
#include "runner/scenario/load/loader.h"

#include "kernels/kernel.h"

static gboolean require_machine(ScenarioLoader *loader, const YamlNode *node, const VmShape *shape,
                                GError **error)
{
    if (!yaml_check_map(node, WORDS("cpus", "cores", "llcs", "nodes"), error))
        return FALSE;
    for (guint i = 0; i < node->count; i++) {
        const char *key = node->keys[i]->text;
        g_autofree char *level = g_strndup(key, strlen(key) - 1);
        guint needed = 0, present = shape_count(shape, level);
        if (!yaml_uint(node->items[i], 1, MACHINE_MAX_CPUS, &needed, error))
            return FALSE;
        if (present < needed)
            loader->scenario->unmet =
                loader_format(loader, "the scenario requires %u %s, and the machine has %u", needed,
                              key, present);
    }
    return TRUE;
}

static gboolean require_feature(const YamlNode *node, const char **out, GError **error)
{
    if (!yaml_string(node, out, error))
        return FALSE;
    if (g_str_has_prefix(*out, "CONFIG_"))
        return g_regex_match_simple("^[A-Za-z0-9_]+(=.+)?\\z", *out, 0, 0) ||
               yaml_fail(node, error, "expected CONFIG_X or CONFIG_X=VALUE, found \"%.80s\"", *out);
    return g_strv_contains(kernel_feature_names(), *out) ||
           yaml_fail_unknown(node, "feature", *out, kernel_feature_names(), error);
}

gboolean load_requires(ScenarioLoader *loader, const YamlNode *node, const VmShape *shape,
                       GError **error)
{
    const char **features = loader_keep(loader, g_new0(const char *, yaml_length(node) + 1));

    loader->scenario->requires = features;
    for (guint i = 0; i < yaml_length(node); i++) {
        const YamlNode *item = yaml_item(node, i);
        if (item->kind == YAML_MAP ? !require_machine(loader, item, shape, error)
                                   : !require_feature(item, features++, error))
            return FALSE;
    }
    return TRUE;
}

gboolean load_needs(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    for (guint i = 0; i < yaml_length(node); i++) {
        guint need = 0;
        if (!yaml_choice(yaml_item(node, i), "policy", need_names, &need, error))
            return FALSE;
        loader->scenario->needs |= 1U << need;
    }
    return TRUE;
}
