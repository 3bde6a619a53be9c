/* Reads cgroups: their paths, their copies and their children. */
#include "runner/scenario/load/loader.h"

#include <limits.h>

#define PATH_LENGTH_MAX 1024

static const char *name_problem(const char *name)
{
    if (g_str_equal(name, ".."))
        return "cannot hold \"..\"";
    if (strlen(name) > NAME_MAX)
        return "cannot hold a name of more than 255 bytes";
    if (strchr(name, '\n'))
        return "cannot hold a line break";
    if (g_str_has_prefix(name, "cgroup.") || g_str_has_prefix(name, "cpu.") ||
        g_str_has_prefix(name, "cpuset.") || g_str_has_prefix(name, "memory."))
        return "cannot be named like one of a cgroup's files; those go under \"set\"";
    return NULL;
}

const char *load_cgroup_path(Loader *loader, const YamlNode *node, const char *text, GError **error)
{
    if (!*text || strlen(text) > PATH_LENGTH_MAX) {
        yaml_set_error(node, error, "a cgroup's path must have from 1 to %d bytes",
                       PATH_LENGTH_MAX);
        return NULL;
    }
    g_auto(GStrv) names = g_strsplit(text, "/", -1);
    g_autoptr(GString) path = g_string_new("");
    for (char **name = names; *name; name++) {
        if (name_problem(*name)) {
            yaml_set_error(node, error, "a cgroup's path %s", name_problem(*name));
            return NULL;
        }
        if (**name && !g_str_equal(*name, "."))
            g_string_append_printf(path, "%s%s", path->len ? "/" : "", *name);
    }
    return loader_format(loader, "%s", path->len ? path->str : ".");
}

static gboolean load_children(Loader *loader, const char *parent, const YamlNode *node, Copy copy,
                              GError **error);

static gboolean load_cgroup(Loader *loader, const char *text, const YamlNode *key,
                            const YamlNode *body, Copy copy, GError **error)
{
    const char *path = load_cgroup_path(loader, key, text, error);
    if (!path || !loader_spend(loader, key, 1, error))
        return FALSE;
    if (loader->in_steps && planned_find(loader, path))
        return yaml_fail(key, error, "the cgroup \"%s\" already exists at this point", path);

    Planned *cgroup = planned_ensure(loader, path, key, error);
    return cgroup && load_settings(loader, cgroup, yaml_get(body, "set"), copy, error) &&
           load_children(loader, path, yaml_get(body, "cgroups"), copy, error) &&
           load_work(loader, cgroup, yaml_get(body, "work"), copy, error);
}

static gboolean check_body(const YamlNode *body, GError **error)
{
    const char *const *known = YAML_WORDS("set", "work", "count", "cgroups");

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

static gboolean load_copies(Loader *loader, const char *parent, const YamlNode *key,
                            const YamlNode *body, Copy outer, GError **error)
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
        Copy copy = count ? (Copy){i, count} : outer;
        g_autofree char *path =
            g_strconcat(parent, "/", loader_substitute(loader, pattern, copy), NULL);
        if (!load_cgroup(loader, path, key, body, copy, error))
            return FALSE;
    }
    return TRUE;
}

/* @node maps names to bodies. A step may also give bare names. */
static gboolean load_children(Loader *loader, const char *parent, const YamlNode *node, Copy copy,
                              GError **error)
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

gboolean load_cgroups(Loader *loader, const YamlNode *node, GError **error)
{
    return planned_ensure(loader, ".", node, error) &&
           load_children(loader, ".", node, (Copy){0}, error);
}
