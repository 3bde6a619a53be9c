/* Runs some cells of a matrix, each in a process of its own. Use it before there is any thread. */
#pragma once

#include "runner/matrix/matrix.h"
#include "runner/util/ui.h"

typedef struct {
    const Matrix *matrix;
    GPtrArray *cells; /* some of the matrix's; each gets its outcome */
    const char *dir;
    const char *program; /* the coldread that runs a cell */
    guint parallel;      /* 0 for as many as the host can take */
    gboolean fresh;      /* run finished cells again */
    Ui *ui;
} Batch;

/* Saves @plan (the cells of all shards), runs the cells that are not finished, and writes the
 * reports; or dies of a signal that interrupts it. Fails if another process has one of the cells,
 * or if the results cannot be stored; the cells that finished before that are kept. */
G_GNUC_WARN_UNUSED_RESULT
gboolean batch_run(const Batch *batch, GPtrArray *plan, GError **error);
