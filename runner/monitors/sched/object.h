/* What an object that is built with the scx project's headers leaves to its own loader. */
#pragma once

#include "runner/monitors/sched/source.h"

/* Fails, with RUNNER_ERROR_USAGE, if the object in @file cannot work without its own loader.
 * Otherwise sets the @source's caveat. */
G_GNUC_WARN_UNUSED_RESULT
gboolean object_check_loader(SchedulerSource *source, GBytes *file, GError **error);
