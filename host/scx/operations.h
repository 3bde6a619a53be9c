/* Which operations the attached sched_ext scheduler implements. */
#pragma once

#include "host/scx/scx.h"

/* Sets @implemented for the member @name of struct sched_ext_ops, to FALSE if this kernel has no
 * such member. HOST_ERROR_MISSING if no scheduler is attached. */
G_GNUC_WARN_UNUSED_RESULT
gboolean scx_read_operation(ScxView *view, const char *name, gboolean *implemented, GError **error);
