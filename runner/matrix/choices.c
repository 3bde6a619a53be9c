#include "runner/matrix/choices.h"

#include <glob.h>
#include <string.h>

#include "runner/scenario/scenario.h"
#include "runner/util/text.h"

#define MAX_CHOICES 1000
#define MAX_NAME_BYTES 100

void choice_free(Choice *choice)
{
    g_free(choice->name);
    g_free(choice->value);
    g_strfreev(choice->args);
    g_free(choice);
}

Choice *choices_find(const Matrix *matrix, Axis axis, const char *name)
{
    for (guint i = 0; i < matrix->choices[axis]->len; i++) {
        Choice *choice = matrix->choices[axis]->pdata[i];
        if (g_str_equal(choice->name, name))
            return choice;
    }
    return NULL;
}

static gboolean check_name(const Matrix *matrix, Axis axis, const YamlNode *node, const char *name,
                           GError **error)
{
    if (!*name || strlen(name) > MAX_NAME_BYTES)
        return yaml_fail(node, error, "a %s's name must have 1 to %d bytes; give it a \"name:\"",
                         axis_names[axis], MAX_NAME_BYTES);
    if (matrix->choices[axis]->len == MAX_CHOICES)
        return yaml_fail(node, error, "an axis can have at most %d values", MAX_CHOICES);

    g_autofree char *folder = text_file_name(name);
    for (guint i = 0; i < matrix->choices[axis]->len; i++) {
        const Choice *other = matrix->choices[axis]->pdata[i];
        g_autofree char *other_folder = text_file_name(other->name);
        if (g_str_equal(folder, other_folder))
            return yaml_fail(node, error,
                             "the %s \"%s\" would share its results' folder with \"%s\" on line "
                             "%u; remove one, or give it another \"name:\"",
                             axis_names[axis], name, other->name,
                             other->node ? other->node->line : 1);
    }
    return TRUE;
}

static gboolean add(Matrix *matrix, Axis axis, const YamlNode *node, const char *name,
                    const char *value, char **args, GError **error)
{
    if (!check_name(matrix, axis, node, name, error))
        return FALSE;
    Choice *choice = g_new(Choice, 1);
    *choice = (Choice){g_strdup(name), g_strdup(value), g_strdupv(args), FALSE, node};
    g_ptr_array_add(matrix->choices[axis], choice);
    return TRUE;
}

/* A path from the matrix's folder, unless @text is a name or a spec such as debian:6.18. */
static char *resolve(const Matrix *matrix, const char *text)
{
    char *path = g_str_has_prefix(text, "~/") ? g_build_filename(g_get_home_dir(), text + 2, NULL)
                                              : g_canonicalize_filename(text, matrix->folder);
    gboolean is_spec = g_str_has_prefix(text, "apt:") || g_str_has_prefix(text, "debian:");
    if (*text && !is_spec && (strchr(text, '/') || g_file_test(path, G_FILE_TEST_EXISTS)))
        return path;
    g_free(path);
    return g_strdup(text);
}

/* Either a scalar, or a map with "name" and keys[0]. Leaves @name NULL if none is given. */
static gboolean read_named(const YamlNode *node, const char *const *keys, const char **name,
                           const char **value, GError **error)
{
    *name = NULL;
    if (node->kind != YAML_MAP)
        return yaml_string(node, value, error);
    if (!yaml_check_map(node, keys, error) || !yaml_string(yaml_get(node, "name"), name, error))
        return FALSE;
    const YamlNode *member = yaml_require(node, keys[0], error);
    return member && yaml_string(member, value, error);
}

static gboolean add_kernel(Matrix *matrix, const YamlNode *node, GError **error)
{
    const char *name, *text;
    if (!read_named(node, YAML_WORDS("spec", "name"), &name, &text, error))
        return FALSE;
    g_autofree char *spec = resolve(matrix, text);
    g_autofree char *base = g_path_get_basename(spec);
    if (!*text)
        return yaml_fail(node, error, "a kernel's spec cannot be empty");
    return add(matrix, AXIS_KERNEL, node, name ? name : base, spec, NULL, error);
}

static gboolean add_argument_set(Matrix *matrix, const YamlNode *node, const char *name,
                                 const char *path, const YamlNode *list, GError **error)
{
    g_auto(GStrv) args = NULL;
    return yaml_strings(list, &args, error) &&
           add(matrix, AXIS_SCHEDULER, node, name, path, args, error);
}

static gboolean add_scheduler(Matrix *matrix, const YamlNode *node, GError **error)
{
    const char *name, *text;
    if (!read_named(node, YAML_WORDS("path", "name", "args"), &name, &text, error))
        return FALSE;
    const YamlNode *args = yaml_get(node, "args");
    if (g_str_equal(text, AXIS_DEFAULT))
        return args ? yaml_fail(args, error, "the default scheduler takes no arguments")
                    : add(matrix, AXIS_SCHEDULER, node, name ? name : text, NULL, NULL, error);

    g_autofree char *path = resolve(matrix, text);
    g_autofree char *base = g_path_get_basename(path);
    if (g_str_has_suffix(base, ".bpf.o"))
        base[strlen(base) - strlen(".bpf.o")] = '\0';
    name = name ? name : base;
    if (!args || args->kind != YAML_MAP || args->count == 0)
        return add_argument_set(matrix, node, name, path, args, error);
    for (guint i = 0; i < args->count; i++) {
        g_autofree char *full = g_strconcat(name, "+", args->keys[i]->text, NULL);
        if (!add_argument_set(matrix, args->keys[i], full, path, args->items[i], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_topology(Matrix *matrix, const YamlNode *node, GError **error)
{
    static const char *const keys[] = {"name", "cpus", "nodes", "llcs", "cores", "threads", NULL};
    const char *name = NULL;
    if (node->kind == YAML_MAP &&
        (!yaml_check_map(node, keys, error) || !yaml_string(yaml_get(node, "name"), &name, error)))
        return FALSE;
    g_autoptr(GString) spec = g_string_new(node->text);
    for (const char *const *key = keys + 1; *key; key++) {
        guint count = 0;
        if (!yaml_uint(yaml_get(node, *key), 1, MACHINE_MAX_CPUS, &count, error))
            return FALSE;
        if (count && key == keys + 1)
            g_string_append_printf(spec, "%u", count);
        else if (count)
            g_string_append_printf(spec, "%s%s=%u", spec->len ? "," : "", *key, count);
    }
    gboolean is_default = g_str_equal(spec->str, AXIS_DEFAULT);
    if (!is_default && !machine_parse(spec->str, &(VmShape){0}, error))
        return yaml_locate(node, error);
    return add(matrix, AXIS_TOPOLOGY, node, name ? name : spec->str, is_default ? NULL : spec->str,
               NULL, error);
}

static void keep_matching(GPtrArray *found, const GPtrArray *names, const char *pattern)
{
    for (guint i = 0; i < names->len; i++)
        if (g_pattern_match_simple(pattern, names->pdata[i]))
            g_ptr_array_add(found, g_strdup(names->pdata[i]));
}

/* A pattern stands for files if it looks like a path, and otherwise for shipped names. */
static gboolean expand_scenarios(const Matrix *matrix, const char *text, GPtrArray *found,
                                 GError **error)
{
    g_autofree char *path = resolve(matrix, text);
    if (!strpbrk(text, "*?") || g_file_test(path, G_FILE_TEST_EXISTS))
        return scenario_expand(path, found, error);
    if (!strpbrk(text, "/.")) {
        g_autoptr(GPtrArray) shipped = g_ptr_array_new_with_free_func(g_free);
        if (!scenario_expand("all", shipped, error))
            return FALSE;
        keep_matching(found, shipped, text);
        return TRUE;
    }
    g_autofree char *pattern = g_canonicalize_filename(path, matrix->folder);
    glob_t matches = {0};
    glob(pattern, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        g_ptr_array_add(found, g_strdup(matches.gl_pathv[i]));
    globfree(&matches);
    return TRUE;
}

static gboolean add_scenarios(Matrix *matrix, const YamlNode *node, GError **error)
{
    const char *name, *text;
    if (!read_named(node, YAML_WORDS("path", "name"), &name, &text, error))
        return FALSE;
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    if (!expand_scenarios(matrix, text, found, error))
        return yaml_locate(node, error);
    if (found->len == 0)
        return yaml_fail(node, error, "no scenario matches \"%s\"", text);
    for (guint i = 0; i < found->len; i++) {
        g_autoptr(Scenario) scenario = scenario_load(found->pdata[i], NULL, error);
        if (!scenario)
            return yaml_locate(node, error);
        if (!add(matrix, AXIS_SCENARIO, node, name ? name : scenario->name, found->pdata[i], NULL,
                 error))
            return FALSE;
    }
    return TRUE;
}

gboolean choices_add(Matrix *matrix, Axis axis, const YamlNode *node, GError **error)
{
    static gboolean (*const readers[AXIS_COUNT])(Matrix *, const YamlNode *, GError **) = {
        add_kernel, add_scheduler, add_topology, add_scenarios};
    if (!node)
        return add(matrix, axis, NULL, AXIS_DEFAULT, NULL, NULL, error);
    return readers[axis](matrix, node, error);
}
