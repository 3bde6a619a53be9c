#include "runner/commands/matrix/matrix.h"

#include <string.h>

#include "runner/commands/matrix/file/choices.h"
#include "runner/commands/matrix/file/folders.h"
#include "runner/commands/matrix/file/rules.h"

static const char *const axis_keys[AXIS_COUNT] = {"kernels", "schedulers", "topologies",
                                                  "scenarios"};

/* Refuses now what would make every cell stop with a usage error. */
static gboolean read_options(Matrix *matrix, const YamlNode *root, RunOptions *options,
                             GError **error)
{
    const YamlNode *node = yaml_get(root, "options");
    g_auto(GStrv) written = NULL;
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    if (!folders_read(root, matrix->folder, all, error) || !yaml_strings(node, &written, error))
        return FALSE;
    const char *seed = NULL;
    if (!yaml_string(yaml_get(root, "seed"), &seed, error))
        return FALSE;
    if (seed && !g_ascii_string_to_unsigned(seed, 10, 0, SEED_MAX, NULL, NULL))
        return yaml_fail(yaml_get(root, "seed"), error,
                         "a seed is a whole number from 0 to %" G_GUINT64_FORMAT, SEED_MAX);
    if (seed)
        g_strv_builder_add_many(all, "--seed", seed, NULL);
    if (written)
        g_strv_builder_addv(all, (const char **)written);
    matrix->options = g_strv_builder_end(all);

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
    matrix->accel =
        options->machine.icount || options->machine.seeded ? ACCEL_TCG : options->machine.accel;
    return TRUE;
}

static char *demand_key(const Cell *cell)
{
    return g_strconcat(cell->axes[AXIS_TOPOLOGY], "\n", cell->axes[AXIS_SCENARIO], NULL);
}

/* Takes @scenario. */
static Demand *demand_new(Scenario *scenario)
{
    Demand *demand = g_new(Demand, 1);
    *demand = (Demand){.cpus = vm_shape_cpus(&scenario->shape),
                       .memory_bytes = scenario->shape.memory_bytes,
                       .duration_us = scenario->duration_us,
                       .scenario = scenario};
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        demand->duration_us += step->kind == STEP_PAUSE ? step->pause_us : 0;
    }
    return demand;
}

static void demand_free(Demand *demand)
{
    scenario_free(demand->scenario);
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
        Scenario *scenario = scenario_load(choice->value, &overrides, error);
        if (!scenario) {
            g_prefix_error(error, "%s cannot run on the topology \"%s\": ", choice->name,
                           topology->name);
            return location_prefix_error((topology->location.file ? topology : choice)->location,
                                         error);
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
                        WORDS("name", "kernels", "schedulers", "topologies", "scenarios", "include",
                              "exclude", "allow_failure", "allow-failure", "repeat", "seed",
                              "timeout", "userland", "shares", "options"),
                        error) ||
        !yaml_string(yaml_get(root, "name"), &name, error) ||
        !yaml_duration(yaml_get(root, "timeout"), &matrix->timeout_us, error))
        return FALSE;
    matrix->name = g_strdup(name);
    for (Axis axis = 0; axis < AXIS_COUNT; axis++) {
        const YamlNode *list = yaml_get(root, axis_keys[axis]);
        if (yaml_length(list) == 0 && (axis == AXIS_KERNEL || axis == AXIS_SCENARIO))
            return yaml_fail(list ? list : root, error, "a matrix needs at least one of \"%s\"",
                             axis_keys[axis]);
        if (!choices_read(matrix, axis, list, error))
            return FALSE;
    }
    RunOptions *options = &matrix->parsed_options;
    return read_options(matrix, root, options, error) && rules_make_cells(matrix, root, error) &&
           read_demands(matrix, options->overrides, error);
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
    run_options_clear(&matrix->parsed_options);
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
