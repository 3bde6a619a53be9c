/* Carries an attached scheduler over to the runs that start from the same state of the guest. */
#pragma once

#include "runner/monitors/sched/attach/attacher.h"

typedef struct KeptScheduler KeptScheduler;

/* NULL unless the scheduler attached at the first try, and has had no trouble since. */
KeptScheduler *kept_scheduler_new(const Attacher *attacher);
void kept_scheduler_free(KeptScheduler *kept);

/* In place of attacher_attach(), for the same scheduler as @source. */
G_GNUC_WARN_UNUSED_RESULT
gboolean attacher_adopt(Attacher *attacher, const KeptScheduler *kept,
                        const SchedulerSource *source, GError **error);
