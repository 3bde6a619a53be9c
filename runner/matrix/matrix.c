#include "runner/matrix/matrix.h"

#include <string.h>

#include "runner/matrix/choices.h"
#include "runner/matrix/fingerprint.h"
#include "runner/run/options.h"

static const char *const axis_keys[AXIS_COUNT] = {"kernels", "schedulers", "topologies",
                                                  "scenarios"};

/* A place in the matrix, before repeats. */
typedef struct {
    const char *axes[AXIS_COUNT];
    gboolean allow_failure;
} Place;

/* For each axis, some names of its choices. */
typedef struct {
    GPtrArray *names[AXIS_COUNT];
} Selection;

static void selection_clear(Selection *selection)
{
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        g_clear_pointer(&selection->names[axis], g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)

static gboolean read_axis(Matrix *matrix, const YamlNode *root, Axis axis, GError **error)
{
    const YamlNode *list = yaml_get(root, axis_keys[axis]);
    if (yaml_length(list) == 0 && (axis == AXIS_KERNEL || axis == AXIS_SCENARIO))
        return yaml_fail(list ? list : root, error, "a matrix needs at least one of \"%s\"",
                         axis_keys[axis]);
    if (yaml_length(list) == 0)
        return choices_add(matrix, axis, NULL, error);
    for (guint i = 0; i < yaml_length(list); i++)
        if (!choices_add(matrix, axis, yaml_item(list, i), error))
            return FALSE;
    return TRUE;
}

/* Adds the names of the choices from @first on that match @pattern, or with NULL the ordinary
 * ones. Returns whether there were any. */
static gboolean select_names(const GPtrArray *choices, guint first, const char *pattern,
                             GPtrArray *names)
{
    guint before = names->len;
    for (guint i = first; i < choices->len; i++) {
        const Choice *choice = choices->pdata[i];
        if (pattern ? g_pattern_match_simple(pattern, choice->name) : !choice->extra)
            g_ptr_array_add(names, choice->name);
    }
    return names->len > before;
}

static gboolean select_new(Matrix *matrix, Axis axis, const YamlNode *node, GPtrArray *names,
                           GError **error)
{
    GPtrArray *choices = matrix->choices[axis];
    guint first = choices->len;
    if (!choices_add(matrix, axis, node, error))
        return FALSE;
    for (guint i = first; i < choices->len; i++)
        ((Choice *)choices->pdata[i])->extra = TRUE;
    select_names(choices, first, "*", names);
    return TRUE;
}

static gboolean fail_no_match(const Matrix *matrix, Axis axis, const YamlNode *node, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    select_names(matrix->choices[axis], 0, "*", known);
    g_ptr_array_add(known, NULL);
    return yaml_fail_unknown(node, axis_names[axis], node->text, (const char *const *)known->pdata,
                             error);
}

/* A rule maps axes to patterns. One that is @including may also bring in new values, and takes the
 * ordinary ones of an axis that it leaves out; any other rule takes all. */
static gboolean read_rule(Matrix *matrix, const YamlNode *rule, gboolean including,
                          Selection *selection, GError **error)
{
    if (!yaml_check_map(rule, axis_names, error))
        return FALSE;
    if (rule && rule->count == 0)
        return yaml_fail(rule, error, "a rule needs a kernel, scheduler, topology or scenario");
    for (Axis axis = 0; axis < AXIS_COUNT; axis++) {
        GPtrArray *names = selection->names[axis] = g_ptr_array_new();
        const YamlNode *list = yaml_get(rule, axis_names[axis]);
        if (!list)
            select_names(matrix->choices[axis], 0, including ? NULL : "*", names);
        else if (yaml_length(list) == 0)
            return yaml_fail(list, error, "\"%s\" needs a value", axis_names[axis]);
        for (guint i = 0; i < yaml_length(list); i++) {
            const YamlNode *item = yaml_item(list, i);
            if (select_names(matrix->choices[axis], 0, item->text, names))
                continue;
            if (!including || (axis != AXIS_SCENARIO && strpbrk(item->text, "*?")))
                return fail_no_match(matrix, axis, item, error);
            if (!select_new(matrix, axis, item, names, error))
                return FALSE;
        }
    }
    return TRUE;
}

static gboolean selects(const Selection *selection, const Place *place)
{
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        if (!g_ptr_array_find(selection->names[axis], place->axes[axis], NULL))
            return FALSE;
    return TRUE;
}

static gboolean fail_too_many(const YamlNode *node, GError **error)
{
    return yaml_fail(node, error, "a matrix can have at most %d cells", MATRIX_MAX_CELLS);
}

/* Adds the product of what @rule includes; with NULL, that of the axes. */
static gboolean add_places(Matrix *matrix, const YamlNode *rule, GArray *places, GError **error)
{
    g_auto(Selection) selection = {0};
    if (!read_rule(matrix, rule, TRUE, &selection, error))
        return FALSE;
    double count = 1;
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        count *= selection.names[axis]->len;
    if (places->len + count > MATRIX_MAX_CELLS)
        return fail_too_many(rule ? rule : yaml_file_root(matrix->file), error);

    for (guint i = 0; i < count; i++) {
        Place place = {0};
        for (guint axis = AXIS_COUNT, rest = i; axis-- > 0; rest /= selection.names[axis]->len)
            place.axes[axis] = selection.names[axis]->pdata[rest % selection.names[axis]->len];
        g_array_append_val(places, place);
    }
    return TRUE;
}

typedef enum { RULE_EXCLUDE, RULE_ALLOW_FAILURE } RuleKind;

static gboolean apply_rules(Matrix *matrix, const YamlNode *rules, RuleKind kind, GArray *places,
                            GError **error)
{
    for (guint r = 0; r < yaml_length(rules); r++) {
        g_auto(Selection) selection = {0};
        if (!read_rule(matrix, yaml_item(rules, r), FALSE, &selection, error))
            return FALSE;
        guint kept = 0;
        for (guint i = 0; i < places->len; i++) {
            Place place = g_array_index(places, Place, i);
            gboolean selected = selects(&selection, &place);
            place.allow_failure |= selected;
            if (!selected || kind == RULE_ALLOW_FAILURE)
                g_array_index(places, Place, kept++) = place;
        }
        g_array_set_size(places, kept);
    }
    return TRUE;
}

static gboolean read_places(Matrix *matrix, const YamlNode *root, GArray *places, GError **error)
{
    const YamlNode *include = yaml_get(root, "include");
    if (!add_places(matrix, NULL, places, error) ||
        !apply_rules(matrix, yaml_get(root, "exclude"), RULE_EXCLUDE, places, error))
        return FALSE;
    for (guint i = 0; i < yaml_length(include); i++)
        if (!add_places(matrix, yaml_item(include, i), places, error))
            return FALSE;
    if (places->len == 0)
        return yaml_fail(yaml_get(root, "exclude"), error, "this excludes every cell");
    return apply_rules(matrix, yaml_get(root, "allow_failure"), RULE_ALLOW_FAILURE, places,
                       error) &&
           apply_rules(matrix, yaml_get(root, "allow-failure"), RULE_ALLOW_FAILURE, places, error);
}

static gboolean read_cells(Matrix *matrix, const YamlNode *root, GError **error)
{
    guint repeats = 1;
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(Place));
    if (!yaml_uint(yaml_get(root, "repeat"), 1, MATRIX_MAX_REPEAT, &repeats, error) ||
        !read_places(matrix, root, places, error))
        return FALSE;
    if ((guint64)places->len * repeats > MATRIX_MAX_CELLS)
        return fail_too_many(yaml_get(root, "repeat"), error);

    /* Repeats go outermost, so that a host that gets busier weighs on all sides of a comparison. */
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < places->len * repeats; i++) {
        const Place *place = &g_array_index(places, Place, i % places->len);
        g_autoptr(Cell) cell = cell_new(place->axes, i / places->len + 1);
        cell->allow_failure = place->allow_failure;
        if (g_hash_table_contains(seen, cell->name))
            continue;
        g_hash_table_add(seen, cell->name);
        g_ptr_array_add(matrix->cells, g_steal_pointer(&cell));
    }
    return TRUE;
}

/* Refuses now what would make every cell stop with a usage error. */
static gboolean read_options(Matrix *matrix, const YamlNode *node, RunOptions *options,
                             GError **error)
{
    if (!yaml_strings(node, &matrix->options, error))
        return FALSE;
    if (!matrix->options)
        matrix->options = g_new0(char *, 1);

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "run");
    g_strv_builder_addv(builder, (const char **)matrix->options);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    run_options_add(options, context);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &argv, &cause))
        return yaml_fail(node, error, "%s", cause->message);
    if (argv[1])
        return yaml_fail(node, error, "\"%s\" is not an option of `coldread run`", argv[1]);
    if (options->kernels || options->scheduler || options->overrides.machine)
        return yaml_fail(node, error,
                         "kernels, schedulers and topologies have keys of their own in a matrix");
    matrix->accel = options->session.icount ? ACCEL_TCG : options->session.accel;
    return TRUE;
}

static char *demand_key(const Cell *cell)
{
    return g_strconcat(cell->axes[AXIS_TOPOLOGY], "\n", cell->axes[AXIS_SCENARIO], NULL);
}

static Demand *demand_new(const Scenario *scenario)
{
    Demand *demand = g_new(Demand, 1);
    *demand = (Demand){vm_shape_cpus(&scenario->machine), scenario->machine.memory_bytes,
                       scenario->duration_us, fingerprint_scenario(scenario)};
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        demand->duration_us += step->kind == STEP_PAUSE ? step->pause_us : 0;
    }
    return demand;
}

static void demand_free(Demand *demand)
{
    g_free(demand->digest);
    g_free(demand);
}

static gboolean read_demands(Matrix *matrix, ScenarioOverrides overrides, GError **error)
{
    for (guint i = 0; i < matrix->cells->len; i++) {
        const Cell *cell = matrix->cells->pdata[i];
        if (matrix_demand(matrix, cell))
            continue;
        const Choice *topology = matrix_choice(matrix, cell, AXIS_TOPOLOGY);
        const Choice *choice = matrix_choice(matrix, cell, AXIS_SCENARIO);
        overrides.machine = topology->value;
        g_autoptr(Scenario) scenario = scenario_load(choice->value, &overrides, error);
        if (!scenario) {
            g_prefix_error(error, "%s cannot run on the topology \"%s\": ", choice->name,
                           topology->name);
            return yaml_locate(topology->node ? topology->node : choice->node, error);
        }
        g_hash_table_insert(matrix->demands, demand_key(cell), demand_new(scenario));
    }
    return TRUE;
}

static gboolean read_matrix(Matrix *matrix, const char *default_name, GError **error)
{
    const YamlNode *root = yaml_file_root(matrix->file);
    const char *name = default_name;
    if (!yaml_check_map(root,
                        YAML_WORDS("name", "kernels", "schedulers", "topologies", "scenarios",
                                   "include", "exclude", "allow_failure", "allow-failure", "repeat",
                                   "timeout", "options"),
                        error) ||
        !yaml_string(yaml_get(root, "name"), &name, error) ||
        !yaml_duration(yaml_get(root, "timeout"), &matrix->timeout_us, error))
        return FALSE;
    matrix->name = g_strdup(name);
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        if (!read_axis(matrix, root, axis, error))
            return FALSE;
    g_auto(RunOptions) options = {0};
    return read_options(matrix, yaml_get(root, "options"), &options, error) &&
           read_cells(matrix, root, error) && read_demands(matrix, options.overrides, error);
}

/* Takes @file, which may be NULL after an error. */
static Matrix *matrix_new(YamlFile *file, const char *name, const char *folder, GError **error)
{
    if (!file)
        return NULL;
    g_autoptr(Matrix) matrix = g_new0(Matrix, 1);
    matrix->file = file;
    matrix->folder = g_canonicalize_filename(folder, NULL);
    matrix->cells = g_ptr_array_new_with_free_func((GDestroyNotify)cell_free);
    matrix->demands =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)demand_free);
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        matrix->choices[axis] = g_ptr_array_new_with_free_func((GDestroyNotify)choice_free);
    return read_matrix(matrix, name, error) ? g_steal_pointer(&matrix) : NULL;
}

Matrix *matrix_load(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    if (strrchr(name, '.') > name)
        *strrchr(name, '.') = '\0';
    return matrix_new(yaml_file_load(path, error), name, folder, error);
}

Matrix *matrix_parse(const char *name, const char *text, GError **error)
{
    return matrix_new(yaml_file_parse(name, text, -1, error), name, ".", error);
}

void matrix_free(Matrix *matrix)
{
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        g_ptr_array_unref(matrix->choices[axis]);
    g_ptr_array_unref(matrix->cells);
    g_hash_table_unref(matrix->demands);
    g_strfreev(matrix->options);
    yaml_file_free(matrix->file);
    g_free(matrix->folder);
    g_free(matrix->name);
    g_free(matrix);
}

const Choice *matrix_choice(const Matrix *matrix, const Cell *cell, Axis axis)
{
    return choices_find(matrix, axis, cell->axes[axis]);
}

const Demand *matrix_demand(const Matrix *matrix, const Cell *cell)
{
    g_autofree char *key = demand_key(cell);
    return g_hash_table_lookup(matrix->demands, key);
}
