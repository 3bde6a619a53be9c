#include "runner/run/pace.h"
#include "runner/sched/attach/private.h"
#include "runner/util/text.h"

#define CAUSE_WAIT_US (1 * G_USEC_PER_SEC)    /* for the kernel's record and the exit status */
#define RESTART_WAIT_US (30 * G_USEC_PER_SEC) /* for one that the kernel asked to restart */

Keeper *keeper_new(Run *run)
{
    Keeper *keeper = g_new0(Keeper, 1);
    keeper->run = run;
    keeper->tenures = g_ptr_array_new_with_free_func((GDestroyNotify)tenure_free);
    return keeper;
}

void keeper_free(Keeper *keeper)
{
    g_ptr_array_unref(keeper->tenures);
    scheduler_logs_close(&keeper->logs);
    scx_view_free(keeper->scx);
    bpf_view_free(keeper->bpf);
    g_free(keeper);
}

Tenure *keeper_latest(const Keeper *keeper)
{
    return keeper->tenures->len ? keeper->tenures->pdata[keeper->tenures->len - 1] : NULL;
}

/* The kernel's record of why @tenure's scheduler left, or NULL. */
static ScxExit *read_own_exit(Keeper *keeper, const Tenure *tenure)
{
    ScxExit *record = scx_read_exit(keeper->scx, NULL);
    if (!record)
        record = scx_read_past_exit(keeper->scx);
    if (record && record->serial && record->serial == tenure->earlier_exit)
        g_clear_pointer(&record, scx_exit_free);
    return record;
}

static void keep_exit(Tenure *tenure, ScxExit *record)
{
    if (!record)
        return;
    scx_exit_free(tenure->exit);
    tenure->exit = record;
}

static void report_loss(Keeper *keeper, Tenure *tenure, GError **error)
{
    g_autofree char *loss = tenure_describe_loss(tenure);
    g_autofree char *when = text_duration((double)keeper->doubt_since_us);
    g_autofree char *happened = g_strdup_printf("%s, %s into the run", loss, when);
    keeper->attached = NULL;
    tenure_fail(tenure, happened, error);
}

guint64 keeper_past_exit_serial(Keeper *keeper)
{
    g_autoptr(ScxExit) record = scx_read_past_exit(keeper->scx);
    return record ? record->serial : 0;
}

static void accept_restart(Keeper *keeper, Tenure *tenure, const ScxStatus *status)
{
    if (tenure->restarts++ == 0)
        run_warn(keeper->run, "the scheduler %s restarted itself, as the kernel asked: %s",
                 tenure->name, tenure->exit->message ? tenure->exit->message : tenure->exit->kind);
    g_clear_pointer(&tenure->exit, scx_exit_free);
    tenure->attach_count = status->attach_count;
    tenure->earlier_exit = keeper_past_exit_serial(keeper);
}

/* The scheduler is not where it was. Its loader may be restarting it, or the cause may be a moment
 * from being known. */
static Standing weigh_doubt(Keeper *keeper, Tenure *tenure, gboolean last, GError **error)
{
    guint64 now_us = keeper->run->ledger->now_us;
    if (!keeper->in_doubt)
        keeper->doubt_since_us = now_us;
    keeper->in_doubt = TRUE;

    const ScxExit *record = tenure->exit;
    gboolean alive = !tenure->process->exited;
    guint64 waited_us = now_us - keeper->doubt_since_us;
    if (tenure_may_restart(tenure)) {
        if (last)
            run_warn(keeper->run, "the run ended while the scheduler %s was restarting",
                     tenure->name);
        if (waited_us < RESTART_WAIT_US)
            return STANDING_ABSENT;
    }
    if (!last && waited_us < CAUSE_WAIT_US &&
        (!record || (tenure_was_unregistered(tenure) && alive)))
        return STANDING_ABSENT;
    report_loss(keeper, tenure, error);
    return STANDING_FAILED;
}

Standing keeper_look(Keeper *keeper, gboolean last, GError **error)
{
    Tenure *tenure = keeper->attached;
    g_auto(ScxStatus) status = {0};
    if (!tenure)
        return STANDING_ABSENT;
    if (!scx_read_status(keeper->scx, &status, error)) {
        g_prefix_error(error, "cannot tell whether the scheduler is attached: ");
        keeper->attached = NULL;
        return STANDING_FAILED;
    }

    gboolean good = in_good_standing(&status) && !tenure->process->exited;
    if (!good || status.attach_count != tenure->attach_count) {
        keep_exit(tenure, read_own_exit(keeper, tenure));
        if (!good || !tenure->exit || !tenure->exit->wants_restart)
            return weigh_doubt(keeper, tenure, last, error);
        accept_restart(keeper, tenure, &status);
    }
    keeper->in_doubt = FALSE;
    tenure->until_us = keeper->run->ledger->now_us;
    return STANDING_ATTACHED;
}

gboolean keeper_glance(Keeper *keeper, ScxStatus *status, Tenure *tenure, GError **error)
{
    Session *session = keeper->run->session;
    scx_status_clear(status);
    if (!pace_freeze(keeper->run, error))
        return FALSE;
    gboolean read = scx_read_status(keeper->scx, status, error);
    if (read && tenure && !in_good_standing(status))
        keep_exit(tenure, read_own_exit(keeper, tenure));
    /* Under icount the run learns the guest's time only by looking, and glances come so often that
     * its own looks would never fall due. Without this there would be no sample during a step. */
    gboolean reached;
    if (read && keeper->run->ledger->freeze > 0)
        read = pace_has_reached(keeper->run, G_MAXUINT64, &reached, error);
    return session_resume(session, read ? error : NULL) && read;
}
