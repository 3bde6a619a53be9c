/* Runs some cells of a matrix, on a pool of machines. Use it before there is any thread. */
#pragma once

#include "runner/base/process/pool.h"
#include "runner/base/ui.h"
#include "runner/commands/matrix/matrix.h"

typedef struct {
    const Matrix *matrix;
    GPtrArray *cells; /* some of the matrix's; each gets its outcome */
    const char *dir;
    /* Runs a cell in a worker, given the arguments of `coldread`. Returns the exit code. */
    int (*run)(char **argv, PoolJob *worker);
    guint parallel; /* 0 for as many as the host can take */
    gboolean fresh; /* resume nothing */
    Ui *ui;
} Batch;

/* Saves @all (the cells of all shards), runs the cells, and writes the reports; or dies of a
 * signal that interrupts it. Cells that an unfinished batch has run on the same inputs are kept.
 * Fails if another process has one of the cells, if a file is in the way, or if the results cannot
 * be stored; the batch is then unfinished. */
G_GNUC_WARN_UNUSED_RESULT
gboolean batch_run(const Batch *batch, GPtrArray *all, GError **error);
