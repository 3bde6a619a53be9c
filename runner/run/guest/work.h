/* Starts and stops a scenario's work, and keeps what its commands print. */
#pragma once

#include "runner/run/parse/tap.h"
#include "runner/run/run.h"

typedef struct {
    Run *run;
    GPtrArray *instances; /* WorkInstance */
    GHashTable *programs; /* a command's argv[0] -> its path in the guest */
    GHashTable *users;    /* a command's `user` -> its SpawnUser */
    struct Readiness *readiness;
    GHashTable *oom_victims; /* pids */
    guint commands, commands_running;
    guint awaited;         /* of the commands that are running, those not in the background */
    GQueue unread;         /* WorkInstance: ended, with figures that may lie in files */
    gboolean has_recorded; /* its figures, in the ledger */
    guint64 output_bytes;
} Workload;

typedef struct {
    double value; /* NaN if it is absent, or has not been looked for */
    char *absent; /* why, or NULL */
} ReportedFigure;

/* One start of a command, or of a piece of built-in work with all its workers. */
typedef struct {
    Workload *workload;
    const Work *work;
    guint32 spawn;
    gboolean ended, stopped;
    gboolean judged;       /* its end has been */
    gboolean awaits_cause; /* a worker got SIGKILL, perhaps in an OOM kill that is expected */
    int status;
    gboolean failed;    /* a command that has failed the run */
    guint64 started_us; /* the time of the last freeze before it */
    double elapsed_us;  /* NaN unless it is a command that exited by itself */

    /* What a command prints. NULL for a built-in kind. */
    char *stdout_name, *stderr_name; /* its files, relative to the run's folder */
    GString *stderr_tail;            /* set once those have been made */
    guint number;                    /* with which their names begin */
    gboolean output_is_cut;
    TapReader *tap;          /* with `results`, until it has ended */
    TestResults *tests;      /* and from then on */
    ReportedFigure *figures; /* one for each of the work's; NULL if it has none */
} WorkInstance;

Workload *workload_new(Run *run);
void workload_free(Workload *workload);

/* The command line, or the kind. Free it with g_free(). */
char *work_describe(const Work *work);

/* Whether the host has the programs and files that the run will bring in. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_check(const Run *run, GError **error);

/* With the commands' users. Those of steps too, so that no step has to wait for a copy. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_bring_programs(Workload *workload, GError **error);

/* Spawns the work of time 0, held until agent_release(), and lets the workers start up. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_hold_initial(Workload *workload, GError **error);

/* The first leaves work that has an `after` to wait for that. */
G_GNUC_WARN_UNUSED_RESULT
gboolean work_launch(Workload *workload, const Work *work, gboolean held, GError **error);
G_GNUC_WARN_UNUSED_RESULT
gboolean work_launch_now(Workload *workload, const Work *work, gboolean held, GError **error);

/* The ids (guint32) of @work's spawns that have not ended. Free with g_array_unref(). */
GArray *work_spawns(const Workload *workload, const Work *work);

/* Asks them to end, and does not wait. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_end(Workload *workload, const Work *work, GError **error);

/* Ends the work whose policy is deadline, and waits a while for that. Linux 6.18 warns if a
 * scheduler is detached beside such a task, which needs no scheduler in order to die. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_end_deadline(Workload *workload, GError **error);

/* Ends everything, and waits a while for that. Tasks that will not die get a warning. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_end_all(Workload *workload, GError **error);
