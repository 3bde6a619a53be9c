/* What work.c and endings.c share. */
#pragma once

#include "runner/run/guest/transcript.h"
#include "runner/run/guest/work.h"

/* One start of a command, or of a piece of built-in work with all its workers. */
typedef struct WorkInstance {
    Workload *workload;
    const Work *work;
    guint32 spawn;
    gboolean ended, stopped;
    gboolean judged;       /* its end has been */
    gboolean awaits_cause; /* a worker got SIGKILL, perhaps in an OOM kill that is expected */
    int status;
    Transcript *transcript; /* NULL for a built-in kind */
} WorkInstance;

struct Workload {
    Run *run;
    GPtrArray *instances;
    GHashTable *programs;    /* a command's argv[0] -> its path in the guest */
    GHashTable *oom_victims; /* pids */
    guint commands, commands_running;
    guint64 output_bytes;
};
