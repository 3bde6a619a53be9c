/* The monitor that holds a run to its scenario's `expect`, and fails it on a stall, or on a
 * fault that the kernel reports and the scenario does not expect. */
#pragma once

#include "runner/run/monitor.h"

/* The Judgements of the scenario's @expectation, the worst first, once the run has concluded. */
const GPtrArray *verdict_judgements(const RunView *run, guint expectation);
