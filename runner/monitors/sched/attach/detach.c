#include "runner/monitors/sched/attach/private.h"

#define DISABLING_WAIT_US (2 * G_USEC_PER_SEC)

/* The ways to be rid of a scheduler, each tried once the one before has had its time. */
typedef enum { DETACH_INTERRUPT, DETACH_SYSRQ, DETACH_KILL, DETACH_COUNT } DetachMethod;

static gboolean try_detaching(Attacher *attacher, DetachMethod how, const ScxStatus *status,
                              GError **error)
{
    Agent *agent = attacher->run->agent;
    guint32 spawn = attacher_latest(attacher)->spawn;
    if (how != DETACH_SYSRQ)
        return agent_signal(agent, spawn, how == DETACH_KILL ? SIGKILL : SIGINT, error);

    /* A program that its own scheduler starves cannot act on any signal. */
    g_autoptr(GError) failure = NULL;
    if (!is_enabled(status) || agent_write(agent, "/proc/sysrq-trigger", "S", &failure) ||
        g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

/* A scheduler that failed since the last freeze must not be passed off as detached. */
static gboolean look_once_more(Attacher *attacher, GError **error)
{
    const RunView *run = attacher->run;
    if (!run_freeze(run, error))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    if (!run->status->over && attacher_look(attacher, TRUE, &failure) == SCHEDULER_FAILED)
        run_add_reason(run, reason_from_error(failure, "scheduler"));
    error_trap_disarm(&attacher->trap, run);
    return run_resume(run, error);
}

gboolean attacher_detach(Attacher *attacher, gboolean wholly, GError **error)
{
    static const gint64 try_at_us[DETACH_COUNT] = {0, 1 * G_USEC_PER_SEC, 5 * G_USEC_PER_SEC};
    Attachment *attachment = attacher_latest(attacher);
    if (!attachment)
        return TRUE;
    if (!look_once_more(attacher, error))
        return FALSE;
    attacher->attached = NULL;

    g_auto(ScxStatus) status = {0};
    gint64 start_us = agent_now_us(attacher->run->agent);
    for (DetachMethod next = 0;;) {
        /* The dump may have been half written when the failure was first seen. */
        if (!attacher_poll(attacher, &status,
                           attachment->exit && attachment->failed ? attachment : NULL, error))
            return FALSE;
        if (status.state == SCX_STATE_DISABLED && attachment->exited)
            return TRUE;
        gint64 waited_us = agent_now_us(attacher->run->agent) - start_us;
        if (!wholly && status.state == SCX_STATE_DISABLING && waited_us > DISABLING_WAIT_US)
            return TRUE;
        if (waited_us > try_at_us[DETACH_KILL] + attacher->run->hang_timeout_us)
            return attachment_fail(
                attachment, REASON_SCHEDULER_NOT_DETACHED,
                status.state == SCX_STATE_DISABLING
                    ? "could not be detached, as the kernel never finished disabling it"
                    : "could not be detached",
                error);
        if (next < DETACH_COUNT && waited_us >= try_at_us[next] &&
            !try_detaching(attacher, next++, &status, error))
            return FALSE;
        if (!run_wait(attacher->run, POLL_US, error))
            return FALSE;
    }
}
