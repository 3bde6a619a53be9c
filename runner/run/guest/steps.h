/* What each kind of step does to the guest. */
#pragma once

#include "runner/run/run.h"

/* Returns once the step has had its effect. */
G_GNUC_WARN_UNUSED_RESULT gboolean step_take(Run *run, const Step *step, GError **error);
