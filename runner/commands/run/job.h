/* One scenario on one kernel, from its start to its verdict on the terminal. */
#pragma once

#include "runner/commands/run/request.h"

/* Runs the request's job number @job, and returns its exit code. Uses the Machine that @worker has
 * kept, and leaves one there if another job may follow. Sets @signal if one interrupted the run. */
int run_request_job(const RunRequest *request, guint job, PoolJob *worker, int *signal);
