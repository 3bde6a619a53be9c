#include "runner/run/pace.h"
#include "runner/run/part.h"
#include "runner/sched/attach/private.h"

#define DISABLING_WAIT_US (2 * G_USEC_PER_SEC)

/* The ways to be rid of a scheduler, each tried once the one before has had its time. */
typedef enum { NUDGE_INTERRUPT, NUDGE_SYSRQ, NUDGE_KILL, NUDGE_COUNT } Nudge;

static gboolean nudge(Keeper *keeper, Nudge how, const ScxStatus *status, GError **error)
{
    Agent *agent = keeper->run->session->agent;
    guint32 spawn = keeper_latest(keeper)->process->spawn;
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
static gboolean look_once_more(Keeper *keeper, GError **error)
{
    Run *run = keeper->run;
    if (!keeper->attached || run->over)
        return TRUE;
    if (!pace_freeze(run, error))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    if (keeper_look(keeper, TRUE, &failure) == STANDING_FAILED)
        run_fail(run, "%s", failure->message);
    return session_resume(run->session, error);
}

static gboolean report_no_detachment(Tenure *tenure, const ScxStatus *status, GError **error)
{
    if (status->state == SCX_STATE_DISABLING)
        return tenure_fail(
            tenure, "could not be detached, as the kernel never finished disabling it", error);
    return tenure_fail(tenure, "could not be detached", error);
}

/* Unless @wholly, it is enough that the kernel has been disabling the scheduler for a while. */
static gboolean detach(Keeper *keeper, gboolean wholly, GError **error)
{
    static const gint64 nudge_at_us[NUDGE_COUNT] = {0, 1 * G_USEC_PER_SEC, 5 * G_USEC_PER_SEC};
    Tenure *tenure = keeper_latest(keeper);
    if (!tenure)
        return TRUE;
    if (!look_once_more(keeper, error))
        return FALSE;
    keeper->attached = NULL;

    g_auto(ScxStatus) status = {0};
    gint64 start_us = g_get_monotonic_time();
    for (Nudge next = 0;;) {
        /* The dump may have been half written when the failure was first seen. */
        if (!keeper_glance(keeper, &status, tenure->exit && tenure->failed ? tenure : NULL, error))
            return FALSE;
        if (status.state == SCX_STATE_DISABLED && tenure->process->exited)
            return TRUE;
        gint64 waited_us = g_get_monotonic_time() - start_us;
        if (!wholly && status.state == SCX_STATE_DISABLING && waited_us > DISABLING_WAIT_US)
            return TRUE;
        if (waited_us > nudge_at_us[NUDGE_KILL] + keeper->run->session->hang_timeout_us)
            return report_no_detachment(tenure, &status, error);
        if (next < NUDGE_COUNT && waited_us >= nudge_at_us[next] &&
            !nudge(keeper, next++, &status, error))
            return FALSE;
        if (!run_wait(keeper->run, POLL_US, error))
            return FALSE;
    }
}

gboolean keeper_detach(Keeper *keeper, GError **error)
{
    return detach(keeper, TRUE, error);
}

gboolean keeper_dismiss(Keeper *keeper, GError **error)
{
    return detach(keeper, FALSE, error);
}
