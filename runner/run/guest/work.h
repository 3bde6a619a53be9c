/* Starts and stops a scenario's work, and keeps what its commands print. */
#pragma once

#include "runner/run/run.h"

typedef struct Workload Workload;

Workload *workload_new(Run *run);
void workload_free(Workload *workload);

/* Whether the host has the programs and files that the run will bring in. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_check(const Run *run, GError **error);

/* Those of steps too, so that no step has to wait for a copy. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_bring_programs(Workload *workload, GError **error);

/* Spawns the work of time 0, held until agent_release(), and lets the workers start up. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_hold_initial(Workload *workload, GError **error);

G_GNUC_WARN_UNUSED_RESULT gboolean work_launch(Workload *workload, const Work *work,
                                               GError **error);

/* The ids (guint32) of @work's spawns that have not ended. Free with g_array_unref(). */
GArray *work_spawns(const Workload *workload, const Work *work);

/* Asks them to end, and does not wait. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_end(Workload *workload, const Work *work, GError **error);

/* Ends everything, and waits a while for that. Tasks that will not die get a warning. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_end_all(Workload *workload, GError **error);
