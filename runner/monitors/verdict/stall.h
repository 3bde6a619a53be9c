/* A stall fails a run whatever its scenario lists. */
#pragma once

#include "runner/run/view.h"

/* Fails @run, and is TRUE, if the latest freeze shows a task that has waited past `stall_after`
 * with no excuse. Where one of @judges is a no-starvation check on that task, its max holds
 * instead. */
gboolean stall_fail_run(const RunView *run, const GPtrArray *judges);
