/* The monitor that attaches a sched_ext scheduler and keeps watch on it. */
#pragma once

#include "runner/run/monitor.h"

extern const Monitor sched_monitor;

/* The host's file of the scheduler that was attached last, or is to be; NULL if there is none. */
const char *sched_current_path(const RunView *run);

/* Replaces the running scheduler with the file at @path, or with NULL with its own file as that is
 * now. Also attaches one that has been ejected. The guest must be running (see run_release()).
 * A scheduler that does not attach is an error that says why, and leaves the run going. */
G_GNUC_WARN_UNUSED_RESULT
gboolean sched_reload(const RunView *run, const char *path, GError **error);
