#pragma once

#include "host/scx/scx.h"
#include "runner/run/monitor.h"

/* Starts the witness (see guest/schedulers/witness.h) in the running guest, and waits until it is
 * in place. A kernel that cannot take it is no failure, only a warning. */
G_GNUC_WARN_UNUSED_RESULT
gboolean witness_start(const RunView *run, ScxView *scx, GError **error);
