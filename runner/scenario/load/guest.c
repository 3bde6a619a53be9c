/* The keys that shape the guest: its machine, its kernel's options and its files. */
#include "runner/scenario/load/loader.h"

#include "runner/util/error.h"
#include "runner/util/text.h"

#define MIB (G_GUINT64_CONSTANT(1) << 20)
#define KERNEL_ARGS_MAX 1024 /* half of the kernel's command line; the runner needs some too */
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"

static gboolean parse_memory(const char *text, guint64 *out_bytes, GError **error)
{
    guint64 bytes;

    if (!units_parse_size(text, &bytes, error))
        return FALSE;
    if (bytes < MACHINE_MIN_MEMORY_BYTES || bytes > MACHINE_MAX_MEMORY_BYTES) {
        g_autofree char *size = text_size(bytes);
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "a guest's memory must be from 128M to 1T, and this is %s", size);
    }
    *out_bytes = (bytes + MIB - 1) / MIB * MIB;
    return TRUE;
}

static gboolean load_preset(const YamlNode *node, VmShape *shape, GError **error)
{
    const char *text = "";
    return yaml_string(node, &text, error) &&
           (machine_parse(text, shape, error) || yaml_locate(node, error));
}

static gboolean load_topology(const YamlNode *node, VmShape *shape, GError **error)
{
    const YamlNode *preset = yaml_get(node, "preset"), *cpus_node = yaml_get(node, "cpus");
    const char *keys[] = {"nodes", "llcs", "cores", "threads"};
    guint *counts[] = {&shape->nodes, &shape->llcs, &shape->cores, &shape->threads};
    guint cpus = 0;

    if (preset && !load_preset(preset, shape, error))
        return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (!preset && yaml_get(node, keys[i]) && !yaml_get(node, "cores"))
            shape->cores = 1;
        if (!yaml_uint(yaml_get(node, keys[i]), 1, MACHINE_MAX_CPUS, counts[i], error))
            return FALSE;
    }
    if (!yaml_uint(cpus_node, 1, MACHINE_MAX_CPUS, &cpus, error))
        return FALSE;
    if (cpus_node && !yaml_get(node, "cores") && !machine_resize(shape, cpus, error))
        return yaml_locate(cpus_node, error);
    if (cpus_node && cpus != vm_shape_cpus(shape))
        return yaml_fail(cpus_node, error, "the topology has %u CPUs, not %u", vm_shape_cpus(shape),
                         cpus);
    return machine_check(shape, error) || yaml_locate(node, error);
}

static gboolean load_cpu_features(Loader *loader, const YamlNode *node, GError **error)
{
    g_auto(GStrv) features = NULL;

    if (yaml_length(node) == 0)
        return TRUE;
    if (!yaml_strings(node, &features, error))
        return FALSE;
    char *text = loader_keep(loader, g_strjoinv(",", features));
    loader->scenario->machine.cpu_features = text;
    return (strlen(text) < KERNEL_ARGS_MAX &&
            g_regex_match_simple("^[+-][\\w.-]+(,[+-][\\w.-]+)*$", text, G_REGEX_DOLLAR_ENDONLY,
                                 0)) ||
           yaml_fail(node, error, "expected CPU features such as [+pcid, -smap]");
}

gboolean load_machine(Loader *loader, const YamlNode *node, GError **error)
{
    VmShape *shape = &loader->scenario->machine;
    const YamlNode *memory = yaml_get(node, "memory");
    const char *memory_text = NULL;
    guint paging = 4;

    *shape = (VmShape){.nodes = 1, .llcs = 1, .cores = 2, .threads = 1};
    if (node && node->kind == YAML_SCALAR)
        return load_preset(node, shape, error);
    if (!yaml_check_map(node,
                        YAML_WORDS("preset", "cpus", "nodes", "llcs", "cores", "threads", "memory",
                                   "paging", "cpu_features"),
                        error) ||
        !load_topology(node, shape, error) || !yaml_string(memory, &memory_text, error) ||
        !yaml_uint(yaml_get(node, "paging"), 4, 5, &paging, error))
        return FALSE;
    if (memory && !parse_memory(memory_text, &shape->memory_bytes, error))
        return yaml_locate(memory, error);
    shape->five_level = paging == 5;
    return load_cpu_features(loader, yaml_get(node, "cpu_features"), error);
}

static gboolean blame_option(const char *option, GError **error)
{
    g_prefix_error(error, "%s: ", option);
    return FALSE;
}

gboolean override_machine(VmShape *shape, const ScenarioOverrides *overrides, GError **error)
{
    VmShape flat;

    if (overrides->machine && !machine_parse(overrides->machine, shape, error))
        return blame_option("--machine", error);
    if (overrides->cpus && !g_ascii_isdigit(*overrides->cpus))
        return runner_fail(error, RUNNER_ERROR_USAGE, "--cpus: \"%.80s\" is not a number",
                           overrides->cpus);
    if (overrides->cpus && !(machine_parse(overrides->cpus, &flat, error) &&
                             machine_resize(shape, vm_shape_cpus(&flat), error)))
        return blame_option("--cpus", error);
    if (overrides->memory && !parse_memory(overrides->memory, &shape->memory_bytes, error))
        return blame_option("--memory", error);
    if (shape->memory_bytes == 0)
        shape->memory_bytes = (vm_shape_cpus(shape) > 16 ? 1024 : 512) * MIB;
    return TRUE;
}

static gboolean require_machine(Loader *loader, const YamlNode *node, const VmShape *shape,
                                GError **error)
{
    if (!yaml_check_map(node, YAML_WORDS("cpus", "cores", "llcs", "nodes"), error))
        return FALSE;
    for (guint i = 0; i < node->count; i++) {
        const char *key = node->keys[i]->text;
        g_autofree char *level = g_strndup(key, strlen(key) - 1);
        guint needed = 0, present = machine_count(shape, level);
        if (!yaml_uint(node->items[i], 1, MACHINE_MAX_CPUS, &needed, error))
            return FALSE;
        if (present < needed)
            loader->scenario->unmet =
                loader_format(loader, "the scenario requires %u %s, and the machine has %u", needed,
                              key, present);
    }
    return TRUE;
}

gboolean load_requires(Loader *loader, const YamlNode *node, const VmShape *shape, GError **error)
{
    const char **features = loader_keep(loader, g_new0(const char *, yaml_length(node) + 1));

    loader->scenario->requires = features;
    loader->scenario->requires_node = node;
    for (guint i = 0; i < yaml_length(node); i++) {
        const YamlNode *item = yaml_item(node, i);
        if (item->kind == YAML_MAP ? !require_machine(loader, item, shape, error)
                                   : !yaml_string(item, features++, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean load_kernel_args(Loader *loader, const YamlNode *node, GError **error)
{
    const char *const *lines;
    if (!loader_strings(loader, node, &lines, error))
        return FALSE;

    char *text = loader_keep(loader, g_strjoinv(" ", (char **)lines));
    if (strlen(text) > KERNEL_ARGS_MAX)
        return yaml_fail(node, error, "the kernel arguments are longer than %d bytes",
                         KERNEL_ARGS_MAX);

    const char **words = loader_keep(loader, g_new0(const char *, strlen(text) + 1));
    char *rest = NULL;
    loader->scenario->kernel_args = words;
    for (const char *word; (word = strtok_r(text, " \t\r\n", &rest)); text = NULL)
        *words++ = word;
    return TRUE;
}

static gboolean load_sysctls(Loader *loader, const YamlNode *node, GError **error)
{
    if (!yaml_check_map(node, NULL, error))
        return FALSE;
    for (guint i = 0; node && i < node->count; i++) {
        char *name = loader_keep(loader, g_strdelimit(g_strdup(node->keys[i]->text), "/", '.'));
        Setting setting = {.name = name, .node = node->items[i]};
        if (name[strspn(name, NAME_CHARACTERS ".")] || !strchr(name, '.') || strstr(name, "..") ||
            *name == '.')
            return yaml_fail(node->keys[i], error,
                             "\"%.80s\" is not a sysctl's name, such as kernel.sched_rt_runtime_us",
                             name);
        if (!yaml_string(setting.node, &setting.value, error))
            return FALSE;
        g_array_append_val(loader->scenario->sysctls, setting);
    }
    return TRUE;
}

static gboolean load_modules(Loader *loader, const YamlNode *node, GError **error)
{
    if (!loader_strings(loader, node, &loader->scenario->modules, error))
        return FALSE;
    for (guint i = 0; i < yaml_length(node); i++) {
        const char *name = loader->scenario->modules[i];
        if (!*name || name[strspn(name, NAME_CHARACTERS)])
            return yaml_fail(yaml_item(node, i), error, "\"%.80s\" is not a module's name", name);
    }
    return TRUE;
}

static const char *load_guest_path(Loader *loader, const YamlNode *node, GError **error)
{
    const char *text = "";

    if (!yaml_string(node, &text, error))
        return NULL;
    const char *path = loader_keep(loader, g_canonicalize_filename(text, "/"));
    if (*text == '/' && path[strspn(path, "/")])
        return path;
    yaml_set_error(node, error, "a path in the guest must be absolute, and below /");
    return NULL;
}

static gboolean load_include(Loader *loader, const YamlNode *node, GError **error)
{
    const YamlNode *from = node, *to = yaml_get(node, "to");

    if (node->kind == YAML_MAP && !(yaml_check_map(node, YAML_WORDS("from", "to"), error) &&
                                    (from = yaml_require(node, "from", error))))
        return FALSE;
    Include include = {.host_path = loader_host_path(loader, from, error)};
    if (!include.host_path)
        return FALSE;
    include.guest_path = to ? load_guest_path(loader, to, error) : include.host_path;
    g_array_append_val(loader->scenario->includes, include);
    return include.guest_path != NULL;
}

static gboolean load_files(Loader *loader, const YamlNode *include, const YamlNode *collect,
                           GError **error)
{
    const char **paths = loader_keep(loader, g_new0(const char *, yaml_length(collect) + 1));

    loader->scenario->collect = paths;
    for (guint i = 0; i < yaml_length(include); i++)
        if (!load_include(loader, yaml_item(include, i), error))
            return FALSE;
    for (guint i = 0; i < yaml_length(collect); i++)
        if (!(paths[i] = load_guest_path(loader, yaml_item(collect, i), error)))
            return FALSE;
    return TRUE;
}

gboolean load_guest(Loader *loader, const YamlNode *root, GError **error)
{
    return load_kernel_args(loader, yaml_get(root, "kernel_args"), error) &&
           load_sysctls(loader, yaml_get(root, "sysctls"), error) &&
           load_modules(loader, yaml_get(root, "modules"), error) &&
           load_files(loader, yaml_get(root, "include"), yaml_get(root, "collect"), error);
}
