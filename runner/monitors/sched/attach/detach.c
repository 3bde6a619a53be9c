#include "runner/monitors/sched/attach/private.h"
#include "runner/run/monitor.h"
#include "runner/run/pace.h"

#define DISABLING_WAIT_US (2 * G_USEC_PER_SEC)

/* The ways to be rid of a scheduler, each tried once the one before has had its time. */
typedef enum { NUDGE_INTERRUPT, NUDGE_SYSRQ, NUDGE_KILL, NUDGE_COUNT } Nudge;

static gboolean nudge(Attacher *attacher, Nudge how, const ScxStatus *status, GError **error)
{
    Agent *agent = attacher->run->machine->agent;
    guint32 spawn = attacher_latest(attacher)->process->spawn;
    if (how != NUDGE_SYSRQ)
        return agent_signal(agent, spawn, how == NUDGE_KILL ? SIGKILL : SIGINT, error);

    /* A program that its own scheduler starves cannot act on any signal. */
    g_autoptr(GError) failure = NULL;
    if (!in_good_standing(status) || agent_write(agent, "/proc/sysrq-trigger", "S", &failure) ||
        g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

/* A scheduler that failed since the last freeze must not be passed off as detached. */
static gboolean look_once_more(Attacher *attacher, GError **error)
{
    Run *run = attacher->run;
    if (!attacher->attached || run->over)
        return TRUE;
    if (!pace_freeze(run, error))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    if (attacher_look(attacher, TRUE, &failure) == STANDING_FAILED)
        run_fail(run, "%s", failure->message);
    return machine_resume(run->machine, error);
}

static gboolean report_no_detachment(Attachment *attachment, const ScxStatus *status,
                                     GError **error)
{
    if (status->state == SCX_STATE_DISABLING)
        return attachment_fail(
            attachment, "could not be detached, as the kernel never finished disabling it", error);
    return attachment_fail(attachment, "could not be detached", error);
}

/* Unless @wholly, it is enough that the kernel has been disabling the scheduler for a while. */
static gboolean detach(Attacher *attacher, gboolean wholly, GError **error)
{
    static const gint64 nudge_at_us[NUDGE_COUNT] = {0, 1 * G_USEC_PER_SEC, 5 * G_USEC_PER_SEC};
    Attachment *attachment = attacher_latest(attacher);
    if (!attachment)
        return TRUE;
    if (!look_once_more(attacher, error))
        return FALSE;
    attacher->attached = NULL;

    g_auto(ScxStatus) status = {0};
    gint64 start_us = g_get_monotonic_time();
    for (Nudge next = 0;;) {
        /* The dump may have been half written when the failure was first seen. */
        if (!attacher_glance(attacher, &status,
                             attachment->exit && attachment->failed ? attachment : NULL, error))
            return FALSE;
        if (status.state == SCX_STATE_DISABLED && attachment->process->exited)
            return TRUE;
        gint64 waited_us = g_get_monotonic_time() - start_us;
        if (!wholly && status.state == SCX_STATE_DISABLING && waited_us > DISABLING_WAIT_US)
            return TRUE;
        if (waited_us > nudge_at_us[NUDGE_KILL] + attacher->run->machine->hang_timeout_us)
            return report_no_detachment(attachment, &status, error);
        if (next < NUDGE_COUNT && waited_us >= nudge_at_us[next] &&
            !nudge(attacher, next++, &status, error))
            return FALSE;
        if (!run_wait(attacher->run, POLL_US, error))
            return FALSE;
    }
}

gboolean attacher_detach(Attacher *attacher, GError **error)
{
    return detach(attacher, TRUE, error);
}

gboolean attacher_dismiss(Attacher *attacher, GError **error)
{
    return detach(attacher, FALSE, error);
}
