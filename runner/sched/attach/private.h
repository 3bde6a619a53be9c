/* What the keeper's files share. */
#pragma once

#include "runner/sched/attach/keeper.h"

#define POLL_US 20000 /* between glances at a scheduler that is coming or going */

static inline gboolean in_good_standing(const ScxStatus *status)
{
    return status->state == SCX_STATE_ENABLED && !status->exiting && status->name;
}

/* Replaces @status, in a freeze of its own. With @tenure, also notes why that one left, if it has.
 */
G_GNUC_WARN_UNUSED_RESULT
gboolean keeper_glance(Keeper *keeper, ScxStatus *status, Tenure *tenure, GError **error);

/* The serial of the last exit that the frozen guest shows, or 0. */
guint64 keeper_past_exit_serial(Keeper *keeper);
