/* Holds back work that has an `after`, until the work that it names is ready. */
#pragma once

#include "runner/run/guest/work.h"

typedef struct Readiness Readiness;

Readiness *readiness_new(Workload *workload);
void readiness_free(Readiness *readiness);

/* @work would start now, but for its `after`. */
void readiness_hold(Readiness *readiness, const Work *work);

/* @work has been stopped, so it waits no more. */
void readiness_cancel(Readiness *readiness, const Work *work);

/* Whether @work is being held. With NULL, whether any work is. */
gboolean readiness_holds(const Readiness *readiness, const Work *work);

/* Give it all that commands print. */
void readiness_hear(Readiness *readiness, const WorkInstance *instance, int stream,
                    const char *bytes, size_t size);

/* Starts the work whose wait is over. Fails with a reason if a wait has failed. */
G_GNUC_WARN_UNUSED_RESULT gboolean readiness_advance(Readiness *readiness, GError **error);

/* At the end of the run: fails it for each piece of work that is still held. */
void readiness_judge(const Readiness *readiness);
