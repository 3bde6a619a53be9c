/* Keeps track of the tree of cgroups, and of the work that runs in each, through the steps. */
#include "runner/scenario/load/loader.h"

#define GLOB_BYTES_PER_EFFORT 8

CgroupModel *model_find(const ScenarioLoader *loader, const char *path)
{
    CgroupModel *cgroup = g_hash_table_lookup(loader->by_path, path);
    return cgroup && !cgroup->removed ? cgroup : NULL;
}

static CgroupModel *model_new(ScenarioLoader *loader, const char *path, CgroupModel *parent)
{
    CgroupModel *cgroup = g_new(CgroupModel, 1);

    *cgroup = (CgroupModel){
        .path = path,
        .parent = parent,
        .depth = parent ? parent->depth + 1 : 0,
        .children = g_ptr_array_new(),
        .running = g_ptr_array_new(),
    };
    if (parent)
        g_ptr_array_add(parent->children, cgroup);
    g_ptr_array_add(loader->cgroups, cgroup);
    g_hash_table_insert(loader->by_path, (void *)path, cgroup);
    if (!loader->in_steps) {
        cgroup->initial = g_new(ScenarioCgroup, 1);
        *cgroup->initial = (ScenarioCgroup){
            .path = path,
            .settings = loader_keep_array(loader, g_array_new(FALSE, FALSE, sizeof(Setting)))};
        g_ptr_array_add(loader->scenario->cgroups, cgroup->initial);
    }
    return cgroup;
}

CgroupModel *model_ensure(ScenarioLoader *loader, const char *path, const YamlNode *node,
                          GError **error)
{
    CgroupModel *cgroup = model_find(loader, path);
    if (cgroup)
        return cgroup;
    if (g_str_equal(path, "."))
        return model_new(loader, ".", NULL);

    g_autofree char *parent_path = g_path_get_dirname(path);
    CgroupModel *parent = model_ensure(loader, parent_path, node, error);
    if (!parent)
        return NULL;
    if (loader->cgroups->len > SCENARIO_MAX_CGROUPS || parent->depth >= SCENARIO_MAX_DEPTH) {
        yaml_set_error(node, error, "a scenario may have at most %d cgroups, at most %d deep",
                       SCENARIO_MAX_CGROUPS, SCENARIO_MAX_DEPTH);
        return NULL;
    }
    cgroup = model_new(loader, loader_format(loader, "%s", path), parent);
    if (!loader->in_steps)
        return cgroup;
    Step step = {.kind = STEP_CREATE,
                 .text = loader_format(loader, "create %s", path),
                 .cgroup = cgroup->path};
    return loader_add_step(loader, node, step, error) ? cgroup : NULL;
}

gboolean model_stop_work(ScenarioLoader *loader, const Work *work, const YamlNode *node,
                         GError **error)
{
    const char *text = loader_format(loader, "stop %s of %s", work->name, work->cgroup);
    return loader_add_step(loader, node, (Step){.kind = STEP_STOP, .text = text, .work = work},
                           error);
}

gboolean model_stop_work_within(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                                GError **error)
{
    for (guint i = 0; i < cgroup->running->len; i++)
        if (!model_stop_work(loader, cgroup->running->pdata[i], node, error))
            return FALSE;
    g_ptr_array_set_size(cgroup->running, 0);
    for (guint i = 0; i < cgroup->children->len; i++)
        if (!model_stop_work_within(loader, cgroup->children->pdata[i], node, error))
            return FALSE;
    return loader_spend(loader, node, 1, error);
}

gboolean model_remove(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                      GError **error)
{
    GPtrArray *children = cgroup->children;

    if (!cgroup->parent)
        return yaml_fail(node, error, "the workload root cannot be removed");
    while (children->len > 0)
        if (!model_remove(loader, children->pdata[children->len - 1], node, error))
            return FALSE;

    cgroup->removed = TRUE;
    g_ptr_array_remove(cgroup->parent->children, cgroup);
    Step step = {.kind = STEP_REMOVE,
                 .text = loader_format(loader, "remove %s", cgroup->path),
                 .cgroup = cgroup->path};
    return model_stop_work_within(loader, cgroup, node, error) &&
           loader_add_step(loader, node, step, error);
}

static gboolean fail_no_match(const ScenarioLoader *loader, const YamlNode *node, const char *glob,
                              GError **error)
{
    if (g_hash_table_contains(loader->by_path, glob))
        return yaml_fail(node, error, "the cgroup \"%s\" has been removed by this point", glob);
    if (!cgroup_glob_is_plain(glob))
        return yaml_fail(node, error, "\"%s\" matches no cgroup", glob);

    g_autofree const char **paths = g_new0(const char *, loader->cgroups->len + 1);
    for (guint i = 0; i < loader->cgroups->len; i++)
        paths[i] = ((CgroupModel *)loader->cgroups->pdata[i])->path;
    return yaml_fail_unknown(node, "cgroup", glob, paths, error);
}

static gboolean match_glob(ScenarioLoader *loader, const YamlNode *node, gboolean ever,
                           GPtrArray *found, GError **error)
{
    const char *glob = "";
    guint before = found->len;

    if (!yaml_string(node, &glob, error) || !(glob = loader_cgroup_path(loader, node, glob, error)))
        return FALSE;
    CgroupModel *exact = g_hash_table_lookup(loader->by_path, glob);
    if (exact && (ever || !exact->removed)) {
        g_ptr_array_add(found, exact);
    } else if (!cgroup_glob_is_plain(glob)) {
        guint64 effort_each = 1 + strlen(glob) / GLOB_BYTES_PER_EFFORT;
        if (!loader_spend(loader, node, loader->cgroups->len * effort_each, error))
            return FALSE;
        for (guint i = 0; i < loader->cgroups->len; i++) {
            CgroupModel *cgroup = loader->cgroups->pdata[i];
            if ((ever || !cgroup->removed) && cgroup_glob_matches(glob, cgroup->path))
                g_ptr_array_add(found, cgroup);
        }
    }
    return found->len > before || fail_no_match(loader, node, glob, error);
}

GPtrArray *model_match(ScenarioLoader *loader, const YamlNode *node, gboolean ever, GError **error)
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

gboolean model_check_cpus(const CgroupModel *cgroup, const GArray *cpus, const YamlNode *node,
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
