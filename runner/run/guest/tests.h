/* Judges the commands that have results of their own. */
#pragma once

#include "runner/run/guest/work.h"

/* Reads the rest of @instance's results, and gives the reasons for what failed. @status is
 * TAP_UNFINISHED unless it exited by itself. Returns whether the results account for that status:
 * a program whose tests fail or skip says so with its exit code too. */
gboolean tests_conclude(WorkInstance *instance, int status);

/* At the very end: concludes those that never ended, and skips a run in which no test ran. */
void tests_conclude_all(Workload *workload);
