#pragma once

#include "runner/scenario/scenario.h"

#include <stdio.h>

/* Makes a run's folder ready: removes what an earlier run wrote there, and nothing else; saves the
 * scenario; and opens samples.jsonl, which it returns. */
FILE *folder_prepare(const char *folder, const Scenario *scenario, GError **error);
