/* Reads the tree of cgroups, and keeps track of it through the steps. */
#include "runner/scenario/load/loader.h"

#include "runner/scenario/expectation.h"
#include "runner/util/text.h"

#include <fnmatch.h>
#include <limits.h>

#define PATH_LENGTH_MAX 1024

gboolean cgroup_glob_is_plain(const char *glob)
{
    return !strpbrk(glob, "*?[");
}

gboolean cgroup_glob_matches(const char *glob, const char *path)
{
    if (g_str_equal(glob, path))
        return TRUE;
    return !g_str_equal(path, ".") &&
           fnmatch(glob, path, strstr(glob, "**") ? 0 : FNM_PATHNAME) == 0;
}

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

/* Gives @text without empty and "." components, or "." if it has no others. */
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

static Planned *planned_find(const Loader *loader, const char *path)
{
    Planned *cgroup = g_hash_table_lookup(loader->by_path, path);
    return cgroup && !cgroup->removed ? cgroup : NULL;
}

static Planned *planned_new(Loader *loader, const char *path, Planned *parent)
{
    Planned *cgroup = g_new(Planned, 1);

    *cgroup = (Planned){
        .path = path,
        .parent = parent,
        .depth = parent ? parent->depth + 1 : 0,
        .children = g_ptr_array_new(),
        .running = g_ptr_array_new(),
    };
    if (parent)
        g_ptr_array_add(parent->children, cgroup);
    g_ptr_array_add(loader->planned, cgroup);
    g_hash_table_insert(loader->by_path, (void *)path, cgroup);
    if (!loader->in_steps) {
        cgroup->initial = g_new(ScenarioCgroup, 1);
        *cgroup->initial = (ScenarioCgroup){
            path, loader_keep_array(loader, g_array_new(FALSE, FALSE, sizeof(Setting)))};
        g_ptr_array_add(loader->scenario->cgroups, cgroup->initial);
    }
    return cgroup;
}

/* Finds the cgroup at @path, or makes it and any parents that it lacks. */
static Planned *planned_ensure(Loader *loader, const char *path, const YamlNode *node,
                               GError **error)
{
    Planned *cgroup = planned_find(loader, path);
    if (cgroup)
        return cgroup;

    g_autofree char *parent_path = g_path_get_dirname(path);
    Planned *parent = planned_ensure(loader, parent_path, node, error);
    if (!parent)
        return NULL;
    if (loader->planned->len > SCENARIO_MAX_CGROUPS || parent->depth >= SCENARIO_MAX_DEPTH) {
        yaml_set_error(node, error, "a scenario may have at most %d cgroups, at most %d deep",
                       SCENARIO_MAX_CGROUPS, SCENARIO_MAX_DEPTH);
        return NULL;
    }
    cgroup = planned_new(loader, loader_format(loader, "%s", path), parent);
    if (!loader->in_steps)
        return cgroup;
    Step step = {STEP_CREATE, .text = loader_format(loader, "create %s", path),
                 .cgroup = cgroup->path, .node = node};
    return loader_add_step(loader, step, error) ? cgroup : NULL;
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
    if (loader->planned->len == 0)
        planned_new(loader, ".", NULL);
    return load_children(loader, ".", node, (Copy){0}, error);
}

gboolean planned_remove(Loader *loader, Planned *cgroup, const YamlNode *node, GError **error)
{
    GPtrArray *children = cgroup->children;

    if (!cgroup->parent)
        return yaml_fail(node, error, "the workload root cannot be removed");
    while (children->len > 0)
        if (!planned_remove(loader, children->pdata[children->len - 1], node, error))
            return FALSE;

    cgroup->removed = TRUE;
    g_ptr_array_remove(cgroup->parent->children, cgroup);
    Step step = {STEP_REMOVE, .text = loader_format(loader, "remove %s", cgroup->path),
                 .cgroup = cgroup->path, .node = node};
    return work_stop_within(loader, cgroup, node, error) && loader_add_step(loader, step, error);
}

static gboolean fail_no_match(const Loader *loader, const YamlNode *node, const char *glob,
                              GError **error)
{
    if (g_hash_table_contains(loader->by_path, glob))
        return yaml_fail(node, error, "the cgroup \"%s\" has been removed by this point", glob);
    if (!cgroup_glob_is_plain(glob))
        return yaml_fail(node, error, "\"%s\" matches no cgroup", glob);

    g_autofree const char **paths = g_new0(const char *, loader->planned->len + 1);
    for (guint i = 0; i < loader->planned->len; i++)
        paths[i] = ((Planned *)loader->planned->pdata[i])->path;
    return yaml_fail_unknown(node, "cgroup", glob, paths, error);
}

static gboolean match_glob(Loader *loader, const YamlNode *node, gboolean ever, GPtrArray *found,
                           GError **error)
{
    const char *glob = "";
    guint before = found->len;

    if (!yaml_string(node, &glob, error) || !(glob = load_cgroup_path(loader, node, glob, error)))
        return FALSE;
    Planned *exact = g_hash_table_lookup(loader->by_path, glob);
    if (exact && (ever || !exact->removed)) {
        g_ptr_array_add(found, exact);
    } else if (!cgroup_glob_is_plain(glob)) {
        if (!loader_spend(loader, node, loader->planned->len * (1 + strlen(glob) / 8), error))
            return FALSE;
        for (guint i = 0; i < loader->planned->len; i++) {
            Planned *cgroup = loader->planned->pdata[i];
            if ((ever || !cgroup->removed) && cgroup_glob_matches(glob, cgroup->path))
                g_ptr_array_add(found, cgroup);
        }
    }
    return found->len > before || fail_no_match(loader, node, glob, error);
}

GPtrArray *planned_match(Loader *loader, const YamlNode *node, gboolean ever, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();

    for (guint i = 0; i < yaml_length(node); i++)
        if (!match_glob(loader, yaml_item(node, i), ever, found, error))
            return NULL;
    if (found->len == 0) {
        yaml_set_error(node, error, "expected a cgroup, found nothing");
        return NULL;
    }
    return g_steal_pointer(&found);
}

gboolean planned_check_cpus(const Planned *cgroup, const GArray *cpus, const YamlNode *node,
                            GError **error)
{
    while (cgroup && !cgroup->cpus)
        cgroup = cgroup->parent;
    if (!cgroup)
        return TRUE;
    for (guint i = 0; i < cpus->len; i++)
        for (guint j = 0; j < cgroup->cpus->len; j++)
            if (g_array_index(cpus, guint, i) == g_array_index(cgroup->cpus, guint, j))
                return TRUE;

    g_autofree char *wanted = units_format_cpus(cpus);
    g_autofree char *allowed = units_format_cpus(cgroup->cpus);
    return yaml_fail(node, error, "CPUs %s lie outside the cpuset of \"%s\", which is %s", wanted,
                     cgroup->path, allowed);
}
