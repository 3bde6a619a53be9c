#include "runner/base/text.h"
#include "runner/monitors/sched/attach/private.h"

#define CAUSE_WAIT_US (1 * G_USEC_PER_SEC)    /* for the kernel's record and the exit status */
#define RESTART_WAIT_US (30 * G_USEC_PER_SEC) /* for one that the kernel asked to restart */
#define RESTART_WAIT_LOADS 10 /* or this many times its first load, which had no rivals */

Attacher *attacher_new(const RunView *run)
{
    Attacher *attacher = g_new0(Attacher, 1);
    attacher->run = run;
    attacher->witness = witness_new();
    attacher->attachments = g_ptr_array_new_with_free_func((GDestroyNotify)attachment_free);
    for (guint i = 0; i < G_N_ELEMENTS(attacher->logs.openings); i++)
        attacher->logs.openings[i] = g_string_new(NULL);
    return attacher;
}

void attacher_free(Attacher *attacher)
{
    g_ptr_array_unref(attacher->attachments);
    for (guint i = 0; i < G_N_ELEMENTS(attacher->logs.files); i++) {
        g_clear_pointer(&attacher->logs.files[i], fclose);
        g_string_free(attacher->logs.openings[i], TRUE);
    }
    witness_free(attacher->witness);
    scx_view_free(attacher->scx);
    bpf_view_free(attacher->bpf);
    g_free(attacher);
}

gboolean attacher_open_views(Attacher *attacher, GError **error)
{
    if (!attacher->scx)
        attacher->scx = scx_view_new(attacher->run->target, error);
    if (attacher->scx && !attacher->bpf)
        attacher->bpf = bpf_view_new(attacher->run->target, error);
    return attacher->bpf != NULL;
}

Attachment *attacher_latest(const Attacher *attacher)
{
    return attacher->attachments->len ? attacher->attachments->pdata[attacher->attachments->len - 1]
                                      : NULL;
}

/* Keeps the kernel's record of why @attachment's scheduler left, if there is one. */
static void note_exit(Attacher *attacher, Attachment *attachment)
{
    ScxExit *record = scx_read_exit(attacher->scx, NULL);
    if (!record)
        record = scx_read_past_exit(attacher->scx);
    if (record && record->serial && record->serial == attachment->earlier_exit)
        g_clear_pointer(&record, scx_exit_free);
    if (record) {
        /* Only the kernel's own record has the backtrace, and only while the programs last. */
        if (attachment->exit && !record->backtrace)
            record->backtrace = g_steal_pointer(&attachment->exit->backtrace);
        scx_exit_free(attachment->exit);
        attachment->exit = record;
    }
}

guint64 attacher_past_exit_serial(Attacher *attacher)
{
    g_autoptr(ScxExit) record = scx_read_past_exit(attacher->scx);
    return record ? record->serial : 0;
}

/* The scheduler is not where it was. Its loader may be restarting it, or the cause may be a moment
 * from being known. */
static Presence judge_missing(Attacher *attacher, Attachment *attachment, gboolean last,
                              GError **error)
{
    guint64 now_us = attacher->run->ledger->now_us;
    if (!attacher->missing)
        attacher->missing_since_us = attacher->verifying_us = now_us;
    attacher->missing = TRUE;

    const ScxExit *record = attachment->exit;
    gboolean alive = !attachment->exited;
    guint64 waited_us = now_us - attacher->missing_since_us;
    if (attachment_may_restart(attachment)) {
        if (last)
            run_warn(attacher->run, "the run ended while the scheduler %s was restarting",
                     attachment->name);
        if (waited_us < VERIFIER_WAIT_US && attacher_sees_verifier(attacher))
            attacher->verifying_us = now_us;
        if ((gint64)(now_us - attacher->verifying_us) <
            MAX(RESTART_WAIT_US, RESTART_WAIT_LOADS * attachment->load_us))
            return SCHEDULER_ABSENT;
    }
    if (!last && waited_us < CAUSE_WAIT_US &&
        (!record || (attachment_was_unregistered(attachment) && alive)))
        return SCHEDULER_ABSENT;
    g_autofree char *loss = attachment_describe_loss(attachment);
    g_autofree char *when = text_duration((double)attacher->missing_since_us);
    g_autofree char *happened = g_strdup_printf("%s, %s into the run", loss, when);
    attacher->attached = NULL;
    attachment_fail(attachment, REASON_SCHEDULER_LOST, happened, error);
    return SCHEDULER_FAILED;
}

Presence attacher_look(Attacher *attacher, gboolean last, GError **error)
{
    Attachment *attachment = attacher->attached;
    g_auto(ScxStatus) status = {0};
    if (!attachment)
        return SCHEDULER_ABSENT;
    error_trap_follow(&attacher->trap, attacher->run, attacher->scx);
    if (!scx_read_status(attacher->scx, &status, error)) {
        g_prefix_error(error, "cannot tell whether the scheduler is attached: ");
        attacher->attached = NULL;
        return SCHEDULER_FAILED;
    }

    gboolean good = is_enabled(&status) && !attachment->exited;
    if (!good || status.attach_count != attachment->attach_count) {
        note_exit(attacher, attachment);
        if (!good || !attachment->exit || !attachment->exit->wants_restart)
            return judge_missing(attacher, attachment, last, error);
        if (attachment->restarts++ == 0)
            run_warn(attacher->run, "the scheduler %s restarted itself, as the kernel asked: %s",
                     attachment->name,
                     attachment->exit->message ? attachment->exit->message
                                               : attachment->exit->kind);
        g_clear_pointer(&attachment->exit, scx_exit_free);
        attachment->attach_count = status.attach_count;
        attachment->earlier_exit = attacher_past_exit_serial(attacher);
    }
    attacher->missing = FALSE;
    attachment->until_us = attacher->run->ledger->now_us;
    return SCHEDULER_ATTACHED;
}

Attachment *attacher_glance(Attacher *attacher)
{
    Attachment *attachment = attacher->attached;
    g_auto(ScxStatus) status = {0};
    gboolean present = attachment && !attacher->missing && !attachment->exited &&
                       scx_read_status(attacher->scx, &status, NULL) && is_enabled(&status) &&
                       status.attach_count == attachment->attach_count;
    return present ? attachment : NULL;
}

gboolean attacher_poll(Attacher *attacher, ScxStatus *status, Attachment *attachment,
                       GError **error)
{
    scx_status_clear(status);
    if (!run_freeze(attacher->run, error))
        return FALSE;
    gboolean read = scx_read_status(attacher->scx, status, error);
    if (read && attachment && !is_enabled(status))
        note_exit(attacher, attachment);
    read = read && run_note_time(attacher->run, error);
    return run_resume(attacher->run, read ? error : NULL) && read;
}
