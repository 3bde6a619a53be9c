/* What a run says about its commands, with their tests and figures. */
#pragma once

#include "runner/run/guest/work.h"

/* Adds `commands` to result.json. */
void commands_write_result(const Workload *workload, JsonOut *out);

/* Prints the tests and the figures of those that have any. */
void commands_print(const Workload *workload, FILE *stream);
