/* What the attacher's files share. */
#pragma once

#include "runner/monitors/sched/attach/attacher.h"

#define POLL_US 20000 /* between looks at a scheduler that is coming or going */

static inline gboolean is_enabled(const ScxStatus *status)
{
    return status->state == SCX_STATE_ENABLED && !status->exiting && status->name;
}

/* Replaces @status, in a freeze of its own. Also notes why @attachment (or NULL) left, if it has.
 */
G_GNUC_WARN_UNUSED_RESULT
gboolean attacher_poll(Attacher *attacher, ScxStatus *status, Attachment *attachment,
                       GError **error);

/* The serial of the last exit that the frozen guest shows, or 0. */
guint64 attacher_past_exit_serial(Attacher *attacher);

/* Starts the witness (see guest/schedulers/witness.h) in the running guest, and waits until it is
 * in place. A kernel that cannot take it is no failure, only a warning. */
G_GNUC_WARN_UNUSED_RESULT gboolean witness_start(const RunView *run, ScxView *scx, GError **error);
