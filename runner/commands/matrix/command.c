#include "runner/commands/command.h"
#include "runner/base/text.h"
#include "runner/commands/matrix/batch/batch.h"
#include "runner/commands/matrix/select.h"
#include "runner/commands/run/run.h"
#include "runner/commands/summary.h"
#include "runner/results/input/result_set.h"

#define DEFAULT_DIR "coldread-matrix"

extern const Command matrix_command;

typedef struct {
    char *dir, *shard;
    char **filters, **names;
    int parallel;
    gboolean list, json, fresh, quiet;
} MatrixFlags;

static void flags_clear(MatrixFlags *flags)
{
    g_free(flags->dir);
    g_free(flags->shard);
    g_strfreev(flags->filters);
    g_strfreev(flags->names);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MatrixFlags, flags_clear)

static gboolean parse_flags(MatrixFlags *flags, int *argc, char ***argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &flags->dir,
         "Keep the results here (default: " DEFAULT_DIR ")", "DIR"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &flags->parallel,
         "Cells at a time (default: what the host's CPUs and memory allow)", "N"},
        {"filter", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->filters,
         "Narrow the matrix to the cells whose name holds a match", "GLOB"},
        {"shard", 0, 0, G_OPTION_ARG_STRING, &flags->shard, "Run the I-th of N even parts", "I/N"},
        {"cell", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->names,
         "Run this cell, as one part of the matrix", "NAME"},
        {"list", 0, 0, G_OPTION_ARG_NONE, &flags->list, "Print the cells, and run nothing", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &flags->json, "List them as JSON, for a CI matrix", NULL},
        {"fresh", 0, 0, G_OPTION_ARG_NONE, &flags->fresh, "Do not resume an unfinished matrix",
         NULL},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &flags->quiet, "Show no progress", NULL},
        {NULL},
    };
    g_autoptr(GOptionContext) context = command_context_new(&matrix_command, entries);
    if (!command_parse(context, argc, argv, error))
        return FALSE;
    if (*argc != 2)
        return runner_fail(error, RUNNER_ERROR_USAGE, "name one matrix file");
    if (flags->parallel < 0)
        return runner_fail(error, RUNNER_ERROR_USAGE, "-j cannot be negative");
    return TRUE;
}

static int run_cells(const Matrix *matrix, GPtrArray *all, GPtrArray *cells,
                     const MatrixFlags *flags)
{
    g_autoptr(GError) error = NULL;
    Ui ui = {.quiet = flags->quiet};
    Batch batch = {.matrix = matrix,
                   .cells = cells,
                   .dir = flags->dir ? flags->dir : DEFAULT_DIR,
                   .run = run_command_in_worker,
                   .parallel = flags->parallel,
                   .fresh = flags->fresh,
                   .ui = &ui};
    if (!batch_run(&batch, all, &error))
        return error_report(error);
    /* More shards than cells is no fault of the shards left over. */
    if (cells->len == 0) {
        ui_note(&ui, "shard %s has no cells", flags->shard);
        return 0;
    }
    summary_print(cells, batch.dir);
    return summary_flush(verdict_exit_code(cells_verdict(cells)));
}

static int matrix_main(int argc, char **argv)
{
    g_auto(MatrixFlags) flags = {0};
    g_autoptr(GError) error = NULL;
    if (!parse_flags(&flags, &argc, &argv, &error))
        return error_report(error);
    g_autoptr(Matrix) matrix = matrix_load(argv[1], &error);
    g_autoptr(GPtrArray) all =
        matrix ? select_matching(matrix->cells, (const char *const *)flags.filters, &error) : NULL;
    g_autoptr(GPtrArray) named =
        all ? select_named(all, (const char *const *)flags.names, &error) : NULL;
    if (!named)
        return error_report(error);
    g_autoptr(GPtrArray) cells =
        flags.shard ? select_shard(matrix, named, flags.shard, &error) : g_ptr_array_ref(named);
    if (!cells)
        return error_report(error);
    if (!flags.list && !flags.json)
        return run_cells(matrix, all, cells, &flags);
    if (flags.json) {
        g_autoptr(JsonOut) out = json_out_new(stdout, 0);
        cells_write_axes(out, NULL, cells);
    } else {
        for (guint i = 0; i < cells->len; i++) {
            g_autofree char *name = text_safe(((Cell *)cells->pdata[i])->name);
            puts(name);
        }
    }
    return summary_flush(0);
}

const Command matrix_command = {.name = "matrix",
                                .arguments = "MATRIX",
                                .summary = "run kernels by schedulers by topologies by scenarios",
                                .main = matrix_main};
