#pragma once

#include "runner/run/run.h"

/* Opens the debugger's prompt on @run, which was made from @spec, has failed and is held. Returns
 * when the user leaves it. The user may have let the guest run meanwhile, even to the run's end. If
 * the user has gone back, @run is replaced with a concluded one; or with NULL, on a failure. */
G_GNUC_WARN_UNUSED_RESULT gboolean debug_at_failure(Run **run, const RunSpec *spec, GError **error);

typedef struct {
    const Scenario *scenario;
    const Kernel *kernel;
    const RunOptions *options;
    const GArray *recorded; /* the VmMoments of an earlier run, up to its conclusion; or NULL */
    char **commands;        /* as from -c; or NULL for the prompt or standard input */
    gboolean json;
} DebugReplay;

/* Runs the scenario under the debugger, from the prompt at time 0. Returns the exit code, which is
 * 1 if the run has differed from the recorded one. Sets @signal to the one that ended it, or 0. */
int debug_replay(const DebugReplay *replay, int *signal);
