/* Attaches and detaches schedulers, and finds out from guest memory what became of them. */
#pragma once

#include "host/bpf/view.h"
#include "runner/monitors/sched/attach/attachment.h"
#include "runner/monitors/sched/attach/trap.h"
#include "runner/monitors/sched/attach/witness.h"

typedef struct {
    const RunView *run;
    ScxView *scx;
    BpfView *bpf;
    GPtrArray *attachments; /* Attachment, in order */
    Attachment *attached;   /* the one that should be attached now, or NULL */
    SchedulerLogs logs;
    ErrorTrap trap; /* armed from the start of a scheduler until it is detached */
    Witness *witness;
    gboolean has_witness;
    gint64 verifier_look_us; /* the host's time at the last look for a task in the verifier */
    gboolean missing;        /* @attached was not there at the last look */
    guint64 missing_since_us;
    guint64 verifying_us; /* the run's time when it was last seen in the verifier since then */
} Attacher;

Attacher *attacher_new(const RunView *run);
void attacher_free(Attacher *attacher);

/* The latest Attachment, or NULL. */
Attachment *attacher_latest(const Attacher *attacher);

/* These two need the guest running, and wait until memory shows the change. A scheduler that does
 * not attach is RUNNER_ERROR_GUEST, or RUNNER_ERROR_SKIP if the kernel's BTF is to blame. @source
 * must outlive @attacher. Attaching first detaches. */
G_GNUC_WARN_UNUSED_RESULT
gboolean attacher_attach(Attacher *attacher, const SchedulerSource *source, Payload *payload,
                         GError **error);

/* Unless @wholly, returns without a kernel that is slow to disable the scheduler, which by then
 * picks no more tasks. Busy work can starve the kernel's own threads at that point, so stop the
 * work, and then detach @wholly. */
G_GNUC_WARN_UNUSED_RESULT gboolean attacher_detach(Attacher *attacher, gboolean wholly,
                                                   GError **error);

typedef enum { SCHEDULER_ATTACHED, SCHEDULER_ABSENT, SCHEDULER_FAILED } Presence;

/* Looks at the frozen guest. A failure is reported once, as RUNNER_ERROR_GUEST in @error. Unless
 * this is the @last look, it may wait for a later one to learn the cause. */
Presence attacher_look(Attacher *attacher, gboolean last, GError **error);

/* The attachment that the latest look found, if the frozen guest still has it; otherwise NULL. */
Attachment *attacher_glance(Attacher *attacher);
