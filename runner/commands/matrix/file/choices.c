#include "runner/commands/matrix/file/choices.h"

#include <glob.h>
#include <string.h>

#include "runner/base/text.h"
#include "runner/scenario/scenario.h"

#define MAX_CHOICES 1000
#define MAX_NAME_BYTES 100

/* Where the values being read go. */
typedef struct {
    Matrix *matrix;
    Axis axis;
    GPtrArray *included; /* gets their names, in an `include` rule; otherwise NULL */
    const char *claims;  /* these two as in Choice */
    gboolean in_suite;
} Adding;

void choice_free(Choice *choice)
{
    g_free(choice->name);
    g_free(choice->value);
    g_strfreev(choice->args);
    g_free(choice->claims);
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
                             axis_names[axis], name, other->name, MAX(other->location.line, 1));
    }
    return TRUE;
}

static gboolean is_same(const Choice *choice, const char *value, char **args)
{
    const char *const none[] = {NULL};
    return g_strcmp0(choice->value, value) == 0 &&
           g_strv_equal(choice->args ? (const char *const *)choice->args : none,
                        args ? (const char *const *)args : none);
}

static gboolean add(const Adding *to, const YamlNode *node, const char *name, const char *value,
                    char **args, GError **error)
{
    Choice *choice = to->included ? choices_find(to->matrix, to->axis, name) : NULL;
    if (!choice || !is_same(choice, value, args) ||
        (to->claims && g_strcmp0(to->claims, choice->claims) != 0)) {
        if (!check_name(to->matrix, to->axis, node, name, error))
            return FALSE;
        choice = g_new(Choice, 1);
        *choice = (Choice){.name = g_strdup(name),
                           .value = g_strdup(value),
                           .args = g_strdupv(args),
                           .claims = g_strdup(to->claims),
                           .in_suite = to->in_suite,
                           .extra = to->included != NULL,
                           .location = node ? node->location : (Location){0}};
        g_ptr_array_add(to->matrix->choices[to->axis], choice);
    }
    if (to->included)
        g_ptr_array_add(to->included, choice->name);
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

static gboolean add_kernel(const Adding *to, const YamlNode *node, GError **error)
{
    const char *name, *text;
    if (!read_named(node, WORDS("spec", "name"), &name, &text, error))
        return FALSE;
    g_autofree char *spec = resolve(to->matrix, text);
    g_autofree char *base = g_path_get_basename(spec);
    if (!*text)
        return yaml_fail(node, error, "a kernel's spec cannot be empty");
    return add(to, node, name ? name : base, spec, NULL, error);
}

static gboolean add_argument_set(const Adding *to, const YamlNode *node, const char *name,
                                 const char *path, const YamlNode *list, GError **error)
{
    g_auto(GStrv) args = NULL;
    return yaml_strings(list, &args, error) && add(to, node, name, path, args, error);
}

/* Leaves @claims NULL if there is no @node. An empty list claims nothing. */
static gboolean read_claims(const YamlNode *node, char **claims, GError **error)
{
    g_auto(GStrv) words = NULL;
    if (!node)
        return TRUE;
    if (!yaml_strings(node, &words, error))
        return FALSE;
    *claims = words && *words ? g_strjoinv(",", words) : needs_text(0);
    return needs_parse(*claims, &(NeedSet){0}, error) || yaml_locate(node, error);
}

static gboolean add_scheduler(const Adding *axis, const YamlNode *node, GError **error)
{
    const char *name, *text;
    g_autofree char *claims = NULL;
    if (!read_named(node, WORDS("path", "name", "args", "claims"), &name, &text, error) ||
        !read_claims(yaml_get(node, "claims"), &claims, error))
        return FALSE;
    Adding claiming = *axis, *to = &claiming;
    claiming.claims = claims;
    const YamlNode *args = yaml_get(node, "args");
    if (g_str_equal(text, AXIS_DEFAULT))
        return args ? yaml_fail(args, error, "the default scheduler takes no arguments")
                    : add(to, node, name ? name : text, NULL, NULL, error);

    g_autofree char *path = resolve(to->matrix, text);
    g_autofree char *base = g_path_get_basename(path);
    if (g_str_has_suffix(base, ".bpf.o"))
        base[strlen(base) - strlen(".bpf.o")] = '\0';
    name = name ? name : base;
    if (!args || args->kind != YAML_MAP || args->count == 0)
        return add_argument_set(to, node, name, path, args, error);
    for (guint i = 0; i < args->count; i++) {
        g_autofree char *full = g_strconcat(name, "+", args->keys[i]->text, NULL);
        if (!add_argument_set(to, args->keys[i], full, path, args->items[i], error))
            return FALSE;
    }
    return TRUE;
}

/* Writes a topology's map in the form that --machine takes. */
static gboolean write_counts(const YamlNode *map, GString *spec, GError **error)
{
    for (const char *const *key = WORDS(SHAPE_COUNT_KEYS); *key; key++) {
        g_auto(GStrv) numbers = NULL;
        if (!yaml_get(map, *key))
            continue;
        if (!yaml_strings(yaml_get(map, *key), &numbers, error))
            return FALSE;
        g_autofree char *count = g_strjoinv("+", numbers);
        g_string_append_printf(spec, "%s%s=%s", spec->len ? "," : "", *key, count);
    }
    guint cpus = 0;
    if (!yaml_uint(yaml_get(map, "cpus"), 1, MACHINE_MAX_CPUS, &cpus, error))
        return FALSE;
    if (cpus && spec->len)
        return yaml_fail(yaml_get(map, "cpus"), error,
                         "\"cpus\" stands alone here; beside other counts, give \"cores\"");
    if (cpus)
        g_string_printf(spec, "%u", cpus);
    return TRUE;
}

static gboolean add_topology(const Adding *to, const YamlNode *node, GError **error)
{
    static const char *const keys[] = {"name", "cpus", SHAPE_COUNT_KEYS, NULL};
    const char *name = NULL;
    g_autoptr(GString) spec = g_string_new(node->text);
    if (node->kind == YAML_MAP &&
        (!yaml_check_map(node, keys, error) || !yaml_string(yaml_get(node, "name"), &name, error) ||
         !write_counts(node, spec, error)))
        return FALSE;
    gboolean is_default = g_str_equal(spec->str, AXIS_DEFAULT);
    if (!is_default && !shape_parse(spec->str, &(VmShape){0}, error))
        return yaml_locate(node, error);
    return add(to, node, name ? name : spec->str, is_default ? NULL : spec->str, NULL, error);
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
        for (guint i = 0; i < shipped->len; i++)
            if (g_pattern_match_simple(text, shipped->pdata[i]))
                g_ptr_array_add(found, g_strdup(shipped->pdata[i]));
        return TRUE;
    }

    /* Only @text is a pattern: the folder that it starts from may have any name. */
    gboolean from_home = g_str_has_prefix(text, "~/");
    g_autoptr(GString) folder = g_string_new("");
    for (const char *c = from_home ? g_get_home_dir() : matrix->folder; *c; c++)
        g_string_append_printf(folder, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    g_autofree char *pattern = g_canonicalize_filename(from_home ? text + 2 : text, folder->str);
    glob_t matches = {0};
    glob(pattern, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        g_ptr_array_add(found, g_strdup(matches.gl_pathv[i]));
    globfree(&matches);
    return TRUE;
}

static gboolean add_scenarios(const Adding *to, const YamlNode *node, GError **error)
{
    const char *name, *text;
    if (!read_named(node, WORDS("path", "name"), &name, &text, error))
        return FALSE;
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    if (!expand_scenarios(to->matrix, text, found, error))
        return yaml_locate(node, error);
    if (found->len == 0)
        return yaml_fail(node, error, "no scenario matches \"%s\"", text);
    g_autofree char *path = resolve(to->matrix, text);
    Adding members = *to;
    members.in_suite = scenario_is_suite(path) || !g_str_equal(path, found->pdata[0]);
    for (guint i = 0; i < found->len; i++) {
        g_autoptr(Scenario) scenario = scenario_load(found->pdata[i], NULL, error);
        if (!scenario)
            return yaml_locate(node, error);
        if (!add(&members, node, name ? name : scenario->name, found->pdata[i], NULL, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_item(const Adding *to, const YamlNode *node, GError **error)
{
    static gboolean (*const readers[AXIS_COUNT])(const Adding *, const YamlNode *, GError **) = {
        add_kernel, add_scheduler, add_topology, add_scenarios};
    return readers[to->axis](to, node, error);
}

gboolean choices_read(Matrix *matrix, Axis axis, const YamlNode *list, GError **error)
{
    const Adding to = {.matrix = matrix, .axis = axis, .included = NULL};
    if (yaml_length(list) == 0)
        return add(&to, NULL, AXIS_DEFAULT, NULL, NULL, error);
    for (guint i = 0; i < yaml_length(list); i++)
        if (!add_item(&to, yaml_item(list, i), error))
            return FALSE;
    return TRUE;
}

gboolean choices_include(Matrix *matrix, Axis axis, const YamlNode *node, GPtrArray *names,
                         GError **error)
{
    return add_item(&(Adding){.matrix = matrix, .axis = axis, .included = names}, node, error);
}
