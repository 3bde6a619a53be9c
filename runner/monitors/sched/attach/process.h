/* A scheduler's process in the guest, and what it prints. */
#pragma once

#include "runner/monitors/sched/source.h"
#include "runner/run/view.h"

/* In the run's folder. Every scheduler of a run adds to them. */
#define SCHEDULER_STDOUT "output/scheduler.out"
#define SCHEDULER_STDERR "output/scheduler.err"

/* Those two files. Start it as all zeros; the first process opens them. */
typedef struct {
    FILE *files[2];
    gsize bytes[2];
} SchedulerLogs;

void scheduler_logs_close(SchedulerLogs *logs);

typedef struct {
    const RunView *run;
    guint32 spawn;
    gboolean exited;
    int status, signal; /* as in SpawnExit */
    GString *errors;    /* the end of its standard error */
    SchedulerLogs *logs;
} SchedulerProcess;

/* @command is from scheduler_source_send(). Borrows @logs. */
SchedulerProcess *scheduler_process_start(const RunView *run, const SchedulerSource *source,
                                          const char *const *command, SchedulerLogs *logs,
                                          GError **error);

/* Does not touch the guest, so the process must have exited, or the agent be gone. */
void scheduler_process_free(SchedulerProcess *process);

/* "exited with status 1". Free with g_free(). */
char *scheduler_process_ending(const SchedulerProcess *process);
