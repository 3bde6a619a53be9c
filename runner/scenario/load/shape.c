/* The keys `machine` and `offline`, and the options that override the first. */
#include "runner/scenario/load/loader.h"

#include "runner/base/error.h"
#include "runner/base/text.h"

#define MIB (G_GUINT64_CONSTANT(1) << 20)
#define CPU_FEATURES_MAX_BYTES 1024

/* The memory of a machine that does not say. */
static guint64 default_memory_bytes(const VmShape *shape)
{
    guint cpus = vm_shape_possible_cpus(shape);
    return (cpus > 64 ? 2048 : cpus > 16 ? 1024 : 512) * MIB;
}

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
           (shape_parse(text, shape, error) || yaml_locate(node, error));
}

static gboolean load_count(const YamlNode *node, const char *key, VmShape *shape, GError **error)
{
    g_auto(GStrv) numbers = NULL;
    if (!yaml_strings(node, &numbers, error))
        return FALSE;
    g_autofree char *text = g_strjoinv("+", numbers);
    return shape_set_count(shape, key, text, error) || yaml_locate(node, error);
}

static gboolean load_topology(const YamlNode *node, VmShape *shape, GError **error)
{
    const YamlNode *preset = yaml_get(node, "preset"), *cpus_node = yaml_get(node, "cpus");
    guint cpus = 0;

    if (preset && !load_preset(preset, shape, error))
        return FALSE;
    if (!preset && (yaml_get(node, "nodes") || yaml_get(node, "llcs") || yaml_get(node, "threads")))
        shape->cores = 1;
    for (const char *const *key = WORDS(SHAPE_COUNT_KEYS); *key; key++) {
        const YamlNode *count = yaml_get(node, *key);
        if (count && !load_count(count, *key, shape, error))
            return FALSE;
    }
    /* Until then, its CPUs cannot be counted. */
    if (shape->llc_cores[0] && !shape_check(shape, error))
        return yaml_locate(node, error);
    if (!yaml_uint(cpus_node, 1, MACHINE_MAX_CPUS, &cpus, error))
        return FALSE;
    if (cpus_node && !yaml_get(node, "cores") && !shape_resize(shape, cpus, error))
        return yaml_locate(cpus_node, error);
    if (cpus_node && cpus != vm_shape_cpus(shape))
        return yaml_fail(cpus_node, error, "the topology has %u CPUs, not %u", vm_shape_cpus(shape),
                         cpus);
    return shape_check(shape, error) || yaml_locate(node, error);
}

gboolean load_machine(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    VmShape *shape = &loader->scenario->shape;
    const YamlNode *memory = yaml_get(node, "memory");
    const char *memory_text = NULL;
    guint paging = 4;

    *shape = (VmShape){.nodes = 1, .llcs = 1, .cores = 2, .threads = 1};
    if (node && node->kind == YAML_SCALAR)
        return load_preset(node, shape, error);
    if (!yaml_check_map(
            node, WORDS("preset", "cpus", SHAPE_COUNT_KEYS, "memory", "paging", "cpu_features"),
            error) ||
        !load_topology(node, shape, error) || !yaml_string(memory, &memory_text, error) ||
        !yaml_uint(yaml_get(node, "paging"), 4, 5, &paging, error))
        return FALSE;
    if (memory && !parse_memory(memory_text, &shape->memory_bytes, error))
        return yaml_locate(memory, error);
    shape->five_level = paging == 5;

    const YamlNode *list = yaml_get(node, "cpu_features");
    g_auto(GStrv) features = NULL;
    if (yaml_length(list) == 0)
        return TRUE;
    if (!yaml_strings(list, &features, error))
        return FALSE;
    shape->cpu_features = loader_keep(loader, g_strjoinv(",", features));
    return (strlen(shape->cpu_features) < CPU_FEATURES_MAX_BYTES &&
            g_regex_match_simple("^[+-][\\w.-]+(,[+-][\\w.-]+)*$", shape->cpu_features,
                                 G_REGEX_DOLLAR_ENDONLY, 0)) ||
           yaml_fail(list, error, "expected CPU features such as [+pcid, -smap]");
}

static gboolean override_cpus(VmShape *shape, const char *text, GError **error)
{
    VmShape flat;

    if (!shape_parse(text, &flat, error) || !shape_resize(shape, vm_shape_cpus(&flat), error))
        return FALSE;
    if (shape->possible_cpus < vm_shape_cpus(shape))
        shape->possible_cpus = 0;
    return shape_check(shape, error);
}

gboolean override_machine(VmShape *shape, const ScenarioOverrides *overrides, GError **error)
{
    if (overrides->machine && !shape_parse(overrides->machine, shape, error))
        return error_prefix(error, "--machine");
    if (overrides->cpus && !g_ascii_isdigit(*overrides->cpus))
        return runner_fail(error, RUNNER_ERROR_USAGE, "--cpus: \"%.80s\" is not a number",
                           overrides->cpus);
    if (overrides->cpus && !override_cpus(shape, overrides->cpus, error))
        return error_prefix(error, "--cpus");
    if (overrides->memory && !parse_memory(overrides->memory, &shape->memory_bytes, error))
        return error_prefix(error, "--memory");
    if (shape->memory_bytes == 0)
        shape->memory_bytes = default_memory_bytes(shape);
    return TRUE;
}

gboolean load_offline_at_start(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    if (!node)
        return TRUE;
    const GArray *cpus = loader->scenario->offline =
        loader_cpus(loader, node, (CopyIndex){0}, error);
    if (!cpus)
        return FALSE;
    for (guint i = 0; i < cpus->len; i++)
        loader->offline[g_array_index(cpus, guint, i)] = TRUE;
    return !loader->offline[0] || yaml_fail(node, error, "CPU 0 always stays online");
}
