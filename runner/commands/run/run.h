#pragma once

#include "runner/base/process/pool.h"

/* `coldread run` of one scenario on one kernel, on the machine that @worker keeps from job to job.
 * @argv starts with the command's name. Returns the exit code. */
int run_command_in_worker(char **argv, PoolJob *worker);
