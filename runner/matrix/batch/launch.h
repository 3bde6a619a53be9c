/* The life of one cell's process, as the matrix sees it. */
#pragma once

#include "runner/matrix/matrix.h"
#include "runner/util/process/pool.h"

typedef struct {
    const Matrix *matrix;
    Cell *cell;
    char *folder;
    char *fingerprint;
} Launch;

/* Takes the result in its folder as the cell's, if that is a verdict on the same inputs. A broken
 * run is not. */
gboolean launch_resume(Launch *launch);

/* In the child: becomes `@program run`, with its output in a log. Returns only on failure. */
int launch_exec(const Launch *launch, const char *program);

/* Gives the cell its outcome, writing a broken result for a process that left none. Fails only if
 * that cannot be written. */
G_GNUC_WARN_UNUSED_RESULT
gboolean launch_finish(Launch *launch, const JobEnd *end, GError **error);

/* The same for a cell that cannot be started, for @reason. An earlier verdict is set aside, where
 * launch_resume() finds it and reports do not. */
G_GNUC_WARN_UNUSED_RESULT
gboolean launch_refuse(Launch *launch, const char *reason, GError **error);

/* Removes an earlier run, so that its verdict cannot pass for the next one's. */
void launch_forget(const Launch *launch);

/* The host time that the cell may take. */
gint64 launch_timeout_us(const Launch *launch);
