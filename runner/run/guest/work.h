/* Starts and stops a scenario's work, and keeps what its commands print. */
#pragma once

#include "runner/run/run.h"

typedef struct WorkBook WorkBook;

WorkBook *work_book_new(Run *run);
void work_book_free(WorkBook *book);

/* Whether the host has the programs and files that the run will bring in. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_check(const Run *run, GError **error);

/* Those of steps too, so that no step has to wait for a copy. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_bring_programs(WorkBook *book, GError **error);

/* Spawns the work of time 0, held until agent_release(), and lets the workers start up. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_hold_initial(WorkBook *book, GError **error);

G_GNUC_WARN_UNUSED_RESULT gboolean work_launch(WorkBook *book, const Work *work, GError **error);

/* The ids (guint32) of @work's spawns that have not ended. Free with g_array_unref(). */
GArray *work_spawns(const WorkBook *book, const Work *work);

/* Asks them to end, and does not wait. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_end(WorkBook *book, const Work *work, GError **error);

/* Ends everything, and waits a while for that. Tasks that will not die get a warning. */
G_GNUC_WARN_UNUSED_RESULT gboolean work_end_all(WorkBook *book, GError **error);
