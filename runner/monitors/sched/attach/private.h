/* What the attacher's files share. */
#pragma once

#include "runner/monitors/sched/attach/attacher.h"

#define POLL_US 20000 /* between looks at a scheduler that is coming or going */

static inline gboolean is_enabled(const ScxStatus *status)
{
    return status->state == SCX_STATE_ENABLED && !status->exiting && status->name;
}

G_GNUC_WARN_UNUSED_RESULT gboolean attacher_open_views(Attacher *attacher, GError **error);

/* Replaces @status, in a freeze of its own. Also notes why @attachment (or NULL) left, if it has.
 */
G_GNUC_WARN_UNUSED_RESULT
gboolean attacher_poll(Attacher *attacher, ScxStatus *status, Attachment *attachment,
                       GError **error);

/* The serial of the last exit that the frozen guest shows, or 0. */
guint64 attacher_past_exit_serial(Attacher *attacher);

/* A loader's time starts afresh whenever it is seen in the verifier, but for no longer than this.
 */
#define VERIFIER_WAIT_US (600 * G_USEC_PER_SEC)

/* Whether a task of the frozen guest is inside the verifier. Stacks are slow to read, so this looks
 * only once a second, and says no in between. */
gboolean attacher_sees_verifier(Attacher *attacher);

/* The number of the next line that the frozen guest's kernel will log. */
guint64 kernel_log_next_line(Target *target);

/* What the kernel has logged, from line @first on, that could be why it refused a scheduler; or
 * NULL. Free with g_free(). */
char *kernel_log_refusal(Target *target, guint64 first);
