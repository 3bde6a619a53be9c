/* Judges how a scenario's commands and workers ended. */
#pragma once

#include "runner/run/guest/work.h"

/* @instance has just ended. */
void endings_judge_exit(WorkInstance *instance, const SpawnExit *end);

/* At the end of the run, before the work is stopped: fails each written status that is unseen. */
void endings_judge(Workload *workload);

/* An until-done run has reached its timeout: fails each command that it is still waiting for. */
void endings_time_out(Workload *workload);

/* The guest has died, so the commands that were running count as failed. */
void endings_blame_running(Workload *workload);

/* The kernel logs an OOM kill after it has sent the signal, so a worker that SIGKILL ended may have
 * to wait for its judgement until the log has been read to its end. */
void endings_note_fault(Workload *workload, const FaultReport *report);
void endings_judge_killed(Workload *workload);

/* Whether any command ended by itself and had to have a certain status, or had results. */
gboolean endings_had_status_to_judge(const Workload *workload);

/* A line for each command that had to be stopped. Free it with g_ptr_array_unref(). */
GPtrArray *endings_list_stopped(const Workload *workload);
