/* Owns a scenario's memory, and reads the values that occur all over one. */
#include "runner/scenario/load/loader.h"

#include "runner/base/text.h"
#include "runner/scenario/expectation.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#define PATH_LENGTH_MAX 1024
#define EFFORT_MAX 20000000
#define TEXT_EFFORT(length) (16 + (length) / 4)
#define CPUS_EFFORT(length) (32 + 4 * (length))

Scenario *scenario_new(YamlFile *file)
{
    Scenario *scenario = g_new0(Scenario, 1);

    scenario->store = g_new(struct ScenarioStore, 1);
    *scenario->store = (struct ScenarioStore){
        .file = file,
        .blocks = g_ptr_array_new_with_free_func(g_free),
        .arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
        .regexes = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref),
    };
    scenario->source = yaml_file_text(file);
    scenario->sysctls = g_array_new(FALSE, FALSE, sizeof(Setting));
    scenario->includes = g_array_new(FALSE, FALSE, sizeof(Include));
    scenario->expect = g_array_new(FALSE, FALSE, sizeof(Expectation));
    scenario->cgroups = g_ptr_array_new_with_free_func(g_free);
    scenario->work = g_ptr_array_new_with_free_func(g_free);
    scenario->steps = g_ptr_array_new_with_free_func(g_free);
    return scenario;
}

void scenario_free(Scenario *scenario)
{
    if (!scenario)
        return;
    g_array_unref(scenario->sysctls);
    g_array_unref(scenario->includes);
    g_array_unref(scenario->expect);
    g_ptr_array_unref(scenario->cgroups);
    g_ptr_array_unref(scenario->work);
    g_ptr_array_unref(scenario->steps);
    g_clear_pointer(&scenario->store->trace, policy_free);
    g_clear_error(&scenario->store->trace_error);
    yaml_file_free(scenario->store->file);
    g_ptr_array_unref(scenario->store->blocks);
    g_ptr_array_unref(scenario->store->arrays);
    g_ptr_array_unref(scenario->store->regexes);
    g_free(scenario->store);
    g_free(scenario);
}

static void model_free(void *data)
{
    CgroupModel *cgroup = data;

    g_ptr_array_unref(cgroup->children);
    g_ptr_array_unref(cgroup->running);
    g_free(cgroup);
}

void loader_init(ScenarioLoader *loader, Scenario *scenario)
{
    *loader = (ScenarioLoader){
        .scenario = scenario,
        .cgroups = g_ptr_array_new_with_free_func(model_free),
        .by_path = g_hash_table_new(g_str_hash, g_str_equal),
        .by_name =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
        .homes = g_ptr_array_new(),
        .figures = g_hash_table_new(g_str_hash, g_str_equal),
        .phases = g_hash_table_new(g_str_hash, g_str_equal),
    };
    g_hash_table_add(loader->phases, (void *)"start");
}

void loader_clear(ScenarioLoader *loader)
{
    g_ptr_array_unref(loader->cgroups);
    g_hash_table_unref(loader->by_path);
    g_hash_table_unref(loader->by_name);
    g_ptr_array_unref(loader->homes);
    g_hash_table_unref(loader->phases);
    g_hash_table_unref(loader->figures);
}

void *loader_keep(ScenarioLoader *loader, void *block)
{
    g_ptr_array_add(loader->scenario->store->blocks, block);
    return block;
}

GArray *loader_keep_array(ScenarioLoader *loader, GArray *array)
{
    g_ptr_array_add(loader->scenario->store->arrays, array);
    return array;
}

const char *loader_format(ScenarioLoader *loader, const char *format, ...)
{
    char *text = TEXT_FORMAT_REST(format);

    loader->effort += TEXT_EFFORT(strlen(text));
    return loader_keep(loader, text);
}

gboolean loader_spend(ScenarioLoader *loader, const YamlNode *node, guint64 effort, GError **error)
{
    loader->effort += effort;
    return loader->effort <= EFFORT_MAX ||
           yaml_fail(
               node, error,
               "the scenario is too large once its counts, globs and repeats are written out");
}

gboolean loader_strings(ScenarioLoader *loader, const YamlNode *node, const char *const **out,
                        GError **error)
{
    guint count = yaml_length(node);
    const char **strings = loader_keep(loader, g_new0(const char *, count + 1));

    *out = strings;
    for (guint i = 0; i < count; i++)
        if (!yaml_string(yaml_item(node, i), &strings[i], error))
            return FALSE;
    return count == 0 || loader_spend(loader, node, count, error);
}

const char *loader_host_path(ScenarioLoader *loader, const YamlNode *node, GError **error)
{
    const char *text = "";
    if (!yaml_string(node, &text, error))
        return NULL;

    const char *path = loader_keep(loader, g_canonicalize_filename(text, loader->scenario->folder));
    if (!*text || access(path, R_OK) != 0) {
        yaml_set_error(node, error, "cannot read %s: %s", *text ? path : "\"\"",
                       g_strerror(*text ? errno : ENOENT));
        return NULL;
    }
    return path;
}

const char *loader_substitute(ScenarioLoader *loader, const char *text, CopyIndex copy)
{
    if (copy.count == 0 || !strchr(text, '$'))
        return text;

    g_autoptr(GString) result = g_string_new("");
    for (; *text; text++) {
        if (text[0] == '$' && (text[1] == 'i' || text[1] == 'n'))
            g_string_append_printf(result, "%u", *++text == 'i' ? copy.index : copy.count);
        else
            g_string_append_c(result, *text);
    }
    return loader_format(loader, "%s", result->str);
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

const char *loader_cgroup_path(ScenarioLoader *loader, const YamlNode *node, const char *text,
                               GError **error)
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

const GArray *loader_cpus(ScenarioLoader *loader, const YamlNode *node, CopyIndex copy,
                          GError **error)
{
    g_auto(GStrv) terms = NULL;
    if (!yaml_strings(node, &terms, error))
        return NULL;

    g_autofree char *text = g_strjoinv(",", terms);
    if (!loader_spend(loader, node, CPUS_EFFORT(strlen(text)), error))
        return NULL;
    GArray *cpus =
        shape_select_cpus(&loader->scenario->shape, loader_substitute(loader, text, copy), error);
    if (!cpus) {
        yaml_locate(node, error);
        return NULL;
    }
    return loader_keep_array(loader, cpus);
}

gboolean loader_count(ScenarioLoader *loader, const YamlNode *node, guint max, guint *out,
                      GError **error)
{
    const char *per = node ? strstr(node->text, "per") : NULL;
    if (!per)
        return yaml_uint(node, 1, max, out, error);

    const char *level = per + strlen("per") + strspn(per + strlen("per"), " -_");
    guint units = shape_count(&loader->scenario->shape, level);
    if (units == 0)
        return yaml_fail_unknown(node, "count", node->text,
                                 WORDS("per-cpu", "per-core", "per-llc", "per-node"), error);

    if (units > max)
        return yaml_fail(node, error, "one per %s comes to %u, and the most here is %u", level,
                         units, max);

    g_autofree char *factor_text = g_strstrip(g_strndup(node->text, per - node->text));
    guint64 factor = 1;
    if (*factor_text && !g_ascii_string_to_unsigned(factor_text, 10, 1, max / units, &factor, NULL))
        return yaml_fail(node, error, "expected from 1 to %u per %s, found \"%.80s\"", max / units,
                         level, factor_text);
    *out = factor * units;
    return TRUE;
}

gboolean loader_add_step(ScenarioLoader *loader, const YamlNode *node, Step step, GError **error)
{
    if (++loader->step_count > SCENARIO_MAX_STEPS)
        return yaml_fail(node, error, "the steps come to more than %d actions", SCENARIO_MAX_STEPS);
    step.location = node->location;
    step.at_us = loader->now_us;
    if (step.at_us < loader->scenario->duration_us)
        g_ptr_array_add(loader->scenario->steps, g_memdup2(&step, sizeof step));
    if (!loader->in_open_repeat)
        loader->scenario->awaited_steps = loader->scenario->steps->len;
    return loader_spend(loader, node, 1, error);
}
