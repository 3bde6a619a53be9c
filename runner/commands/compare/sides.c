#include "runner/commands/compare/sides.h"

#include <string.h>

#include "kernels/kernel.h"
#include "runner/commands/matrix/batch/batch.h"
#include "runner/commands/run/run.h"

#define RUNS_DIR "coldread-compare"

/* The runs with some value on an axis. */
typedef struct {
    Axis axis;
    const char *value; /* NULL for all runs */
} Selector;

/* A word with no axis before it names a kernel. */
static Selector parse_selector(const char *operand)
{
    for (Axis axis = 0; axis < AXIS_SCENARIO; axis++) {
        size_t length = strlen(axis_names[axis]);
        if (g_str_has_prefix(operand, axis_names[axis]) && operand[length] == '=')
            return (Selector){.axis = axis, .value = operand + length + 1};
    }
    return (Selector){.axis = AXIS_KERNEL, .value = operand};
}

static gboolean load_side(Sides *sides, Side side, const char *dir, Selector selector,
                          GError **error)
{
    const ResultSet *results = sides->result_sets[side] =
        result_set_scan((const char *const[]){dir, NULL}, error);
    if (!results)
        return FALSE;
    sides->cells[side] = g_ptr_array_new();
    for (guint i = 0; i < results->cells->len; i++) {
        Cell *cell = results->cells->pdata[i];
        if (!selector.value || g_str_equal(cell->axes[selector.axis], selector.value))
            g_ptr_array_add(sides->cells[side], cell);
    }
    if (sides->cells[side]->len)
        return TRUE;
    if (results->cells->len == 0)
        return runner_fail(error, RUNNER_ERROR_USAGE, "found no result.json under %s", dir);
    return runner_fail(error, RUNNER_ERROR_USAGE,
                       "no run under %s has the %s \"%s\"; one has \"%s\"", dir,
                       axis_names[selector.axis], selector.value,
                       ((Cell *)results->cells->pdata[0])->axes[selector.axis]);
}

static gboolean find_side(Sides *sides, Side side, const SidesRequest *request, GError **error)
{
    const char *operand = request->operands[side];
    if (request->dir)
        return load_side(sides, side, request->dir, parse_selector(operand), error);
    if (!g_file_test(operand, G_FILE_TEST_IS_DIR))
        return runner_fail(
            error, RUNNER_ERROR_USAGE,
            "%s is not a folder of results; to compare kernels or schedulers by name, "
            "add --in DIR or --run SCENARIO",
            operand);
    return load_side(sides, side, operand, (Selector){0}, error);
}

static Matrix *plan_runs(const SidesRequest *request, const Selector *selectors, GError **error)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        g_error("out of memory");
    g_autoptr(JsonOut) out = json_out_new(stream, 0);

    /* Names the two "old" and "new", so that a kernel can be compared with itself. */
    g_autofree char *default_kernel = kernel_default_spec();
    gboolean kernels = selectors[0].axis == AXIS_KERNEL;
    json_out_object(out, NULL);
    json_out_int(out, "repeat", request->repeat);
    json_out_strings(out, "scenarios", (const char *const *)request->scenarios);
    if (!kernels)
        json_out_string(out, "kernels", request->kernel ? request->kernel : default_kernel);
    json_out_array(out, kernels ? "kernels" : "schedulers");
    for (Side side = 0; side < SIDE_COUNT; side++) {
        json_out_object(out, NULL);
        json_out_string(out, "name", side_names[side]);
        json_out_string(out, kernels ? "spec" : "path", selectors[side].value);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_end(out);
    fclose(stream);
    return matrix_parse("compare", text, error);
}

static gboolean make_sides(Sides *sides, const SidesRequest *request, GError **error)
{
    Selector selectors[SIDE_COUNT] = {parse_selector(request->operands[SIDE_OLD]),
                                      parse_selector(request->operands[SIDE_NEW])};
    Axis axis = selectors[SIDE_OLD].axis;
    if (axis != selectors[SIDE_NEW].axis || axis == AXIS_TOPOLOGY)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "--run takes two kernels, or scheduler=OLD and scheduler=NEW");
    if (axis == AXIS_KERNEL && request->kernel)
        return runner_fail(error, RUNNER_ERROR_USAGE, "-k is for comparing two schedulers");
    g_autoptr(Matrix) matrix = plan_runs(request, selectors, error);
    if (!matrix)
        return FALSE;
    Batch batch = {.matrix = matrix,
                   .cells = matrix->cells,
                   .dir = request->dir ? request->dir : RUNS_DIR,
                   .run = run_command_in_worker,
                   .parallel = request->parallel,
                   .ui = &(Ui){0}};
    if (!batch_run(&batch, matrix->cells, error))
        return FALSE;

    /* The folder may hold runs of an earlier comparison as well, so it is not searched. */
    ResultSet *results = sides->result_sets[0] = g_new0(ResultSet, 1);
    results->cells = g_ptr_array_ref(matrix->cells);
    for (Side side = 0; side < SIDE_COUNT; side++)
        sides->cells[side] = g_ptr_array_new();
    for (guint i = 0; i < results->cells->len; i++) {
        Cell *cell = results->cells->pdata[i];
        g_ptr_array_add(sides->cells[g_str_equal(cell->axes[axis], side_names[SIDE_NEW])], cell);
    }
    return TRUE;
}

gboolean sides_find(Sides *sides, const SidesRequest *request, GError **error)
{
    if (request->scenarios)
        return make_sides(sides, request, error);
    return find_side(sides, SIDE_OLD, request, error) && find_side(sides, SIDE_NEW, request, error);
}

void sides_clear(Sides *sides)
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        g_clear_pointer(&sides->cells[side], g_ptr_array_unref);
        g_clear_pointer(&sides->result_sets[side], result_set_free);
    }
}
