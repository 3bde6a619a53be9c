#pragma once

#include "runner/run/monitor.h"

/* Every monitor, in the order in which a run calls them. Ends with NULL. */
extern const Monitor *const all_monitors[];
