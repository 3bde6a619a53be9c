#pragma once

#include "host/scx/scx.h"
#include "runner/monitors/sched/attach/process.h"

/* One scheduler, from its start to its end. */
typedef struct {
    const SchedulerSource *source;
    SchedulerProcess *process;
    char *name;           /* that it gave the kernel; NULL if it never attached */
    gint64 load_us;       /* host time from its start until it was seen attached */
    guint64 from_us;      /* the run's time then */
    guint64 until_us;     /* and at the last freeze that found it attached */
    guint64 attach_count; /* the kernel's, while this is the scheduler */
    guint64 earlier_exit; /* the serial of the exit before its own, or 0 */
    guint32 earlier_map;  /* the highest id of a map that is not its own */
    guint restarts;       /* that it made by itself, when the kernel asked */
    gboolean failed;
    ScxExit *exit; /* if it failed, and the kernel said why */
} Attachment;

void attachment_free(Attachment *attachment);

/* Marks @attachment as failed, and says so with @code: what @happened, then all that is
 * known of why. Returns FALSE. */
gboolean attachment_fail(Attachment *attachment, ReasonCode code, const char *happened,
                         GError **error);

/* How a scheduler that was attached came to an end: "was ejected". Free with g_free(). */
char *attachment_describe_loss(const Attachment *attachment);

/* Whether the kernel has given no other cause than that its loader let go. */
gboolean attachment_was_unregistered(const Attachment *attachment);

/* Whether the kernel has asked for a restart, and the loader could still make one. */
gboolean attachment_may_restart(const Attachment *attachment);
