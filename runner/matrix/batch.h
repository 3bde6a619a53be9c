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
    int signal; /* set to the one that interrupted it */
} Batch;

/* Fails if the results cannot be stored; the cells that finished before that are kept. */
G_GNUC_WARN_UNUSED_RESULT
gboolean batch_run(Batch *batch, GError **error);

/* What `coldread matrix` does around that: saves @plan (the cells of all shards), runs, writes the
 * reports, and dies of any signal that interrupted it. */
G_GNUC_WARN_UNUSED_RESULT
gboolean batch_run_and_report(Batch *batch, GPtrArray *plan, GError **error);
