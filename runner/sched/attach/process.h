/* A scheduler's process in the guest, and what it prints. */
#pragma once

#include "runner/run/run.h"
#include "runner/sched/source.h"

/* In the run's folder. Every scheduler of a run adds to them. */
#define SCHEDULER_STDOUT "output/scheduler.out"
#define SCHEDULER_STDERR "output/scheduler.err"

typedef struct {
    guint32 spawn;
    gboolean exited;
    int status, signal; /* as in SpawnExit */
    GString *errors;    /* the end of its standard error */
    struct {
        FILE *file;
        gsize bytes;
    } logs[2];
} SchedulerProcess;

/* @command is from scheduler_source_send(). */
SchedulerProcess *scheduler_process_start(Run *run, const SchedulerSource *source,
                                          const char *const *command, GError **error);

/* Does not touch the guest: agent_forget() the spawn first, unless the agent is gone. */
void scheduler_process_free(SchedulerProcess *process);

/* Free the following with g_free(). */

/* "exited with status 1". */
char *scheduler_process_ending(const SchedulerProcess *process);

/* The last @count lines of @text that are not empty, joined by @separator. */
char *scheduler_last_lines(const char *text, guint count, const char *separator);

/* The verifier's log, as libbpf frames it among @errors; or NULL. */
char *scheduler_verifier_log(const char *errors);

/* What best explains a failure, on one line: the verifier's complaint, or else the last lines of
 * @errors. NULL if there is nothing. */
char *scheduler_complaint(const char *errors);
