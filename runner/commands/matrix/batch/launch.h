/* The life of one cell's run, as the matrix sees it. */
#pragma once

#include "runner/base/process/pool.h"
#include "runner/commands/matrix/fingerprint.h"

typedef struct {
    const Matrix *matrix;
    Cell *cell;
    char *folder;
    DigestText fingerprint;
} Launch;

/* Takes the result in its folder as the cell's, if a matrix that was left unfinished got that
 * verdict from the same inputs. */
gboolean launch_resume(Launch *launch);

/* Says whether the cell's result is one that launch_resume() may take. */
G_GNUC_WARN_UNUSED_RESULT
gboolean launch_set_resumable(const Launch *launch, gboolean resumable, GError **error);

/* Fails, as bad usage, if running the cell would cost a file that is not its own. */
G_GNUC_WARN_UNUSED_RESULT gboolean launch_check(const Launch *launch, GError **error);

/* What would follow `coldread` to run the cell. Free it with g_strfreev(). */
char **launch_arguments(const Launch *launch);

/* Gives the cell its log and its outcome, writing a broken result for a run that left none. Fails
 * only if that cannot be written. */
G_GNUC_WARN_UNUSED_RESULT
gboolean launch_finish(Launch *launch, const JobEnd *end, GError **error);

/* The same for a cell that cannot be started, for @reason. */
G_GNUC_WARN_UNUSED_RESULT
gboolean launch_refuse(Launch *launch, Verdict verdict, const char *reason, GError **error);

/* The host time that the cell may take. */
gint64 launch_timeout_us(const Launch *launch);
