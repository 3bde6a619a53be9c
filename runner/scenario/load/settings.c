/* Values for a cgroup's files. The kernel judges them, except those that depend on the machine or
 * that it would read in another way than they were meant. */
#include "runner/scenario/load/loader.h"

#include "host/base/suggest.h"

/* A file has no examples if a write to it could end work, or be refused, under any scheduler. */
const CgroupFile cgroup_files[] = {
    {.name = "cgroup.freeze"},
    {.name = "cgroup.kill", .odds = 0.7, .examples = {"1"}, .is_event = TRUE},
    {.name = "cgroup.max.depth"},
    {.name = "cgroup.max.descendants"},
    {.name = "cgroup.pressure"},
    {.name = "cgroup.subtree_control"},
    {.name = "cgroup.type"},
    {.name = "cpu.idle", .odds = 0.7, .examples = {"1", "1", "0"}, .feature = "cpu_weight"},
    {.name = "cpu.max",
     .odds = 4,
     .examples = {"50000 100000", "20000 100000", "5000 10000", "1000 5000", "1000 1000",
                  "150000 100000", "max"},
     .feature = "cpu_max"},
    {.name = "cpu.max.burst", .odds = 0.2, .examples = {"1000"}, .feature = "cpu_max"},
    {.name = "cpu.uclamp.max"},
    {.name = "cpu.uclamp.min"},
    {.name = "cpu.weight",
     .odds = 4,
     .examples = {"1", "10000", "10", "50", "200", "1000"},
     .feature = "cpu_weight"},
    {.name = "cpu.weight.nice",
     .odds = 0.3,
     .examples = {"-20", "-5", "5", "19"},
     .feature = "cpu_weight"},
    {.name = "cpuset.cpus", .odds = 4, .examples = {"<cpus>"}, .feature = "cpuset"},
    {.name = "cpuset.cpus.exclusive"},
    {.name = "cpuset.cpus.partition"},
    {.name = "cpuset.mems", .odds = 0.2, .examples = {"0"}, .feature = "cpuset"},
    {.name = "io.latency"},
    {.name = "io.max"},
    {.name = "io.weight"},
    {.name = "memory.high", .odds = 0.2, .examples = {"32M", "max"}, .feature = "memory_cgroup"},
    {.name = "memory.low"},
    {.name = "memory.max"},
    {.name = "memory.min"},
    {.name = "memory.oom.group"},
    {.name = "memory.reclaim"},
    {.name = "memory.swap.high"},
    {.name = "memory.swap.max"},
    {.name = "memory.zswap.max"},
    {.name = "pids.max"},
    {0},
};

static gboolean check_file(const YamlNode *key, GError **error)
{
    const char *name = key->text, *usual_files[G_N_ELEMENTS(cgroup_files)];

    for (guint i = 0; i < G_N_ELEMENTS(cgroup_files); i++)
        usual_files[i] = cgroup_files[i].name;
    if (g_strv_contains(usual_files, name))
        return TRUE;
    const char *nearest = strlen(name) < 80 ? suggest_nearest(name, usual_files) : NULL;
    if (nearest && (suggest_distance(name, nearest) <= 1 || !strchr(name, '.')))
        return yaml_fail_unknown(key, "cgroup file", name, usual_files, error);
    if (!g_ascii_isalpha(*name) || !strchr(name, '.') || strpbrk(name, "/ \n"))
        return yaml_fail(key, error, "\"%.80s\" is not a cgroup's file, such as cpu.weight", name);
    return TRUE;
}

static gboolean resolve_cpus(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                             Setting *setting, CopyIndex copy, GError **error)
{
    const GArray *cpus = NULL;

    if (*setting->value && !(cpus = loader_cpus(loader, node, copy, error)))
        return FALSE;
    if (g_str_equal(setting->name, "cpuset.cpus"))
        cgroup->cpus = cpus;
    if (!cpus)
        return TRUE;
    setting->value = loader_keep(loader, units_format_cpus(cpus));
    /* The kernel would quietly use the parent's. Steps may pass through such a state. */
    return loader->in_steps || model_check_cpus(cgroup->parent, cpus, node, error);
}

static gboolean check_nodes(const ScenarioLoader *loader, const Setting *setting, GError **error)
{
    guint count = loader->scenario->shape.nodes + loader->scenario->shape.cpuless_nodes;
    g_autofree char *list = g_strdelimit(g_strdup(setting->value), " ", ',');
    g_autoptr(GArray) nodes = units_parse_cpus(list, NULL);

    for (guint i = 0; nodes && i < nodes->len; i++)
        if (g_array_index(nodes, guint, i) >= count)
            return location_fail(setting->location, error,
                                 "there is no node %u: the machine has %u, numbered from 0",
                                 g_array_index(nodes, guint, i), count);
    return TRUE;
}

static gboolean resolve(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                        Setting *setting, CopyIndex copy, GError **error)
{
    guint64 bytes;

    if (g_strv_contains(WORDS("cpuset.cpus", "cpuset.cpus.exclusive"), setting->name))
        return resolve_cpus(loader, cgroup, node, setting, copy, error);
    if (g_str_equal(setting->name, "cpuset.mems"))
        return check_nodes(loader, setting, error);
    /* The kernel knows "64M", but not "64 MiB" or "1.5G". */
    if (g_str_has_prefix(setting->name, "memory.") &&
        units_parse_size(setting->value, &bytes, NULL))
        setting->value = loader_format(loader, "%" G_GUINT64_FORMAT, bytes);
    return TRUE;
}

static gboolean load_setting(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *key,
                             const YamlNode *value, CopyIndex copy, GError **error)
{
    Setting setting = {.name = key->text, .location = value->location};
    g_auto(GStrv) words = NULL;

    if (value->kind == YAML_NULL)
        return yaml_fail(key, error, "%.80s needs a value; write \"\" for an empty one", key->text);
    if (!check_file(key, error) || !yaml_strings(value, &words, error))
        return FALSE;
    g_autofree char *joined = g_strjoinv(" ", words);
    setting.value = loader_substitute(loader, loader_format(loader, "%s", joined), copy);
    if (!loader_spend(loader, value, 1, error) ||
        !resolve(loader, cgroup, value, &setting, copy, error))
        return FALSE;

    if (!loader->in_steps) {
        g_array_append_val(cgroup->initial->settings, setting);
        return TRUE;
    }
    const char *text =
        loader_format(loader, "set %s %s to %s", cgroup->path, setting.name, setting.value);
    Step step = {.kind = STEP_SET, .text = text, .cgroup = cgroup->path, .setting = setting};
    return loader_add_step(loader, value, step, error);
}

/* A list of maps lets a file be written twice. */
gboolean load_settings(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                       CopyIndex copy, GError **error)
{
    for (guint i = 0; i < yaml_length(node); i++) {
        const YamlNode *map = yaml_item(node, i);
        if (!yaml_check_map(map, NULL, error) || !loader_spend(loader, map, 1, error))
            return FALSE;
        for (guint j = 0; j < map->count; j++)
            if (!load_setting(loader, cgroup, map->keys[j], map->items[j], copy, error))
                return FALSE;
    }
    return TRUE;
}
