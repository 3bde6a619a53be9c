/* Reads cgroups: their settings, their copies and their children. */
#include "runner/scenario/load/loader.h"

static gboolean load_children(ScenarioLoader *loader, const char *parent, const YamlNode *node,
                              CopyIndex copy, GError **error);

static gboolean load_cgroup(ScenarioLoader *loader, const char *text, const YamlNode *key,
                            const YamlNode *body, CopyIndex copy, GError **error)
{
    const char *path = loader_cgroup_path(loader, key, text, error);
    if (!path || !loader_spend(loader, key, 1, error))
        return FALSE;
    if (loader->in_steps && model_find(loader, path))
        return yaml_fail(key, error, "the cgroup \"%s\" already exists at this point", path);

    CgroupModel *cgroup = model_ensure(loader, path, key, error);
    return cgroup && load_settings(loader, cgroup, yaml_get(body, "set"), copy, error) &&
           load_children(loader, path, yaml_get(body, "cgroups"), copy, error) &&
           load_work(loader, cgroup, yaml_get(body, "work"), copy, error);
}

static gboolean check_body(const YamlNode *body, GError **error)
{
    const char *const *known = WORDS("set", "work", "count", "cgroups");

    for (guint i = 0; body && body->kind == YAML_MAP && i < body->count; i++) {
        const YamlNode *key = body->keys[i];
        g_autofree char *file = g_strdelimit(g_strdup(key->text), "_", '.');
        if (strchr(file, '.'))
            return yaml_fail(key, error,
                             "unknown key \"%.80s\"; did you mean \"set: {%.80s: ...}\"?",
                             key->text, file);
    }
    return yaml_check_map(body, known, error);
}

static gboolean load_copies(ScenarioLoader *loader, const char *parent, const YamlNode *key,
                            const YamlNode *body, CopyIndex outer, GError **error)
{
    const char *name = "";
    guint count = 0;

    if (!yaml_string(key, &name, error) || !check_body(body, error) ||
        !loader_count(loader, yaml_get(body, "count"), SCENARIO_MAX_CGROUPS, &count, error))
        return FALSE;
    if (!*name)
        return yaml_fail(key, error, "a cgroup needs a name");

    g_autofree char *pattern = g_strconcat(name, count && !strstr(name, "$i") ? "-$i" : "", NULL);
    for (guint i = 0; i < MAX(count, 1); i++) {
        CopyIndex copy = count ? (CopyIndex){.index = i, .count = count} : outer;
        g_autofree char *path =
            g_strconcat(parent, "/", loader_substitute(loader, pattern, copy), NULL);
        if (!load_cgroup(loader, path, key, body, copy, error))
            return FALSE;
    }
    return TRUE;
}

/* @node maps names to bodies. A step may also give bare names. */
static gboolean load_children(ScenarioLoader *loader, const char *parent, const YamlNode *node,
                              CopyIndex copy, GError **error)
{
    gboolean bare = loader->in_steps && node && node->kind != YAML_MAP;

    if (!bare && !yaml_check_map(node, NULL, error))
        return FALSE;
    for (guint i = 0; node && i < (bare ? yaml_length(node) : node->count); i++)
        if (!load_copies(loader, parent, bare ? yaml_item(node, i) : node->keys[i],
                         bare ? NULL : node->items[i], copy, error))
            return FALSE;
    return TRUE;
}

gboolean load_cgroups(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    return model_ensure(loader, ".", node, error) &&
           load_children(loader, ".", node, (CopyIndex){0}, error);
}
