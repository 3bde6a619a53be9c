/* Starts and stops a scenario's work, and keeps what its commands print. */
#pragma once

#include "runner/run/run.h"

typedef struct {
    Run *run;
    GPtrArray *instances;    /* WorkInstance */
    GHashTable *programs;    /* a command's argv[0] -> its path in the guest */
    GHashTable *oom_victims; /* pids */
    guint commands, commands_running;
    guint64 output_bytes;
} Workload;

/* One start of a command, or of a piece of built-in work with all its workers. */
typedef struct {
    Workload *workload;
    const Work *work;
    guint32 spawn;
    gboolean ended, stopped;
    gboolean judged;       /* its end has been */
    gboolean awaits_cause; /* a worker got SIGKILL, perhaps in an OOM kill that is expected */
    int status;

    /* What a command prints. NULL for a built-in kind. */
    char *stdout_name, *stderr_name; /* its files, relative to the run's folder */
    GString *stderr_tail;            /* set once those have been made */
} WorkInstance;

Workload *workload_new(Run *run);
void workload_free(Workload *workload);

/* Whether the host has the programs and files that the run will bring in. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_check(const Run *run, GError **error);

/* Those of steps too, so that no step has to wait for a copy. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_bring_programs(Workload *workload, GError **error);

/* Spawns the work of time 0, held until agent_release(), and lets the workers start up. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_hold_initial(Workload *workload, GError **error);

G_GNUC_WARN_UNUSED_RESULT
gboolean work_launch(Workload *workload, const Work *work, gboolean held, GError **error);

/* The ids (guint32) of @work's spawns that have not ended. Free with g_array_unref(). */
GArray *work_spawns(const Workload *workload, const Work *work);

/* Asks them to end, and does not wait. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_end(Workload *workload, const Work *work, GError **error);

/* Ends everything, and waits a while for that. Tasks that will not die get a warning. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_end_all(Workload *workload, GError **error);
