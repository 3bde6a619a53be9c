#pragma once

#include "runner/run/run.h"

/* Opens the debugger's prompt on @run, which has failed and is held. Returns when the user leaves
 * it. The user may have let the guest run meanwhile, even to the run's end. */
void debug_at_failure(Run *run);
