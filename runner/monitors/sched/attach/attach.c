#include "host/bpf/verified.h"
#include "host/scx/kfuncs.h"
#include "runner/base/text.h"
#include "runner/monitors/sched/attach/private.h"

/* Each freeze holds the guest up, so a scheduler that is slow to load is looked at less often. */
#define QUICK_LOAD_US (5 * G_USEC_PER_SEC)
#define SLOW_POLL_US 100000

#define TRIES_MAX 10 /* for an object that CPU hotplug sends away before it has been seen */

/* Notes what is there before the scheduler starts, so as to know later what is its own. */
static gboolean note_earlier_state(Attacher *attacher, Attachment *attachment, GError **error)
{
    if (!run_freeze(attacher->run, error))
        return FALSE;
    g_auto(ScxStatus) status = {0};
    g_autoptr(GPtrArray) maps = bpf_view_maps(attacher->bpf, NULL);
    if (maps && maps->len)
        attachment->earlier_map = ((const BpfMap *)maps->pdata[maps->len - 1])->id;
    g_autoptr(GPtrArray) programs = bpf_view_programs(attacher->bpf, NULL);
    if (programs && programs->len)
        attachment->earlier_program = ((const BpfProgram *)programs->pdata[programs->len - 1])->id;
    attachment->first_log_line = kernel_log_next_line(attacher->run->target);
    if (scx_read_status(attacher->scx, &status, NULL))
        attachment->attach_count = status.attach_count;
    attachment->earlier_exit = attacher_past_exit_serial(attacher);
    error_trap_arm(&attacher->trap, attacher->run, attacher->scx);
    return run_resume(attacher->run, error);
}

/* Skips the run if it is the kernel's BTF that kept the scheduler from loading. */
static gboolean check_kfuncs(const RunView *run, const Attachment *attachment, GError **error)
{
    const Types *types = run->target->types;
    g_autofree char *function = kfuncs_find_uncallable(types, attachment->errors->str);
    if (function)
        return reason_fail(error, REASON_KERNEL_BTF_FAULTY, function,
                           "the scheduler %s cannot be loaded, because this kernel's BTF is "
                           "faulty: it gives %s an extra \"aux\" parameter and has no %s_impl, so "
                           "no BPF program can call it; use another kernel",
                           attachment->source->label, function, function);
    guint count = kfuncs_count_uncallable(types);
    if (count)
        run_warn(run,
                 "this kernel's BTF is faulty, and no BPF program can call %u of sched_ext's "
                 "functions; that may be why the scheduler did not attach",
                 count);
    return TRUE;
}

static gboolean report_no_attachment(const RunView *run, Attachment *attachment,
                                     const ScxStatus *status, gboolean verifying, GError **error)
{
    gboolean attached = status->attach_count != attachment->attach_count;
    if (!attached && !attachment->exit && !check_kfuncs(run, attachment, error))
        return FALSE;
    g_autofree char *detail = NULL, *happened = NULL;
    if (attached) {
        detail = attachment_describe_loss(attachment);
        happened = g_strdup_printf("%s as soon as it had attached", detail);
    } else if (attachment->exit) {
        happened = g_strdup("never attached");
    } else if (attachment->exited) {
        detail = attachment_describe_loss(attachment);
        happened = g_strdup_printf("never attached, and %s", detail);
    } else {
        detail = text_duration((double)attachment->load_us);
        happened = g_strdup_printf("never attached in %s%s", detail,
                                   verifying ? ", and was still in the verifier" : "");
        attachment->timed_out = TRUE;
    }
    return attachment_fail(attachment,
                           attached ? REASON_SCHEDULER_LOST : REASON_SCHEDULER_NOT_ATTACHED,
                           happened, error);
}

/* Reads its programs if it has @attached, and otherwise the kernel's log. */
static gboolean note_outcome(Attacher *attacher, Attachment *attachment, gboolean attached,
                             GError **error)
{
    if (!run_freeze(attacher->run, error))
        return FALSE;
    if (attached)
        attachment->programs = bpf_verified_programs(attacher->bpf, attachment->earlier_program,
                                                     &attachment->no_programs);
    else if (!attachment->exit)
        attachment->logged = kernel_log_refusal(attacher->run->target, attachment->first_log_line);
    return run_resume(attacher->run, error);
}

/* An object cannot restart itself. If @again is not NULL, such a one sets it instead of failing. */
static gboolean await_attachment(Attacher *attacher, Attachment *attachment, gboolean *again,
                                 GError **error)
{
    const RunView *run = attacher->run;
    gint64 start_us = attacher->verifier_look_us = agent_now_us(run->agent);
    gint64 timeout_us = 2 * run->hang_timeout_us, verifying_us = 0;
    g_auto(ScxStatus) status = {0};
    gboolean attached, verifying;
    for (;;) {
        if (!run_wait(run, attachment->load_us < QUICK_LOAD_US ? POLL_US : SLOW_POLL_US, error) ||
            !run_freeze(run, error))
            return FALSE;
        gboolean exited = attachment->exited;
        verifying = attacher_sees_verifier(attacher);
        if (!attacher_poll(attacher, &status, attachment, error))
            return FALSE;
        attachment->load_us = agent_now_us(run->agent) - start_us;
        if (verifying && !verifying_us)
            ui_progress(run->ui, "waiting for the verifier to check %s", attachment->source->label);
        if (verifying)
            verifying_us = attachment->load_us;

        attached =
            is_enabled(&status) && status.attach_count != attachment->attach_count && !exited;
        /* When ops.init() fails, the loader is told that all went well. */
        gboolean refused = attachment->exit &&
                           (attachment->exit->is_error || status.state == SCX_STATE_DISABLED) &&
                           (!attachment_may_restart(attachment) || attachment->source->is_object);
        if (refused && again && attachment_may_restart(attachment))
            return *again = TRUE;
        if (attached || exited || refused || verifying_us > MAX(VERIFIER_WAIT_US, timeout_us) ||
            attachment->load_us - verifying_us > timeout_us)
            break;
    }
    if (!note_outcome(attacher, attachment, attached, error))
        return FALSE;
    if (!attached)
        return report_no_attachment(run, attachment, &status, verifying, error);

    g_clear_pointer(&attachment->exit, scx_exit_free);
    attachment->name = g_steal_pointer(&status.name);
    attachment->attach_count = status.attach_count;
    attachment->from_us = attachment->until_us = attacher->run->ledger->now_us;
    attacher->attached = attachment;
    attacher->missing = FALSE;
    if (!status.switched_all)
        run_warn(attacher->run, "the scheduler %s runs only tasks whose policy is ext",
                 attachment->name);
    return TRUE;
}

gboolean attacher_attach(Attacher *attacher, const SchedulerSource *source, Payload *payload,
                         GError **error)
{
    const RunView *run = attacher->run;
    g_auto(GStrv) command = scheduler_source_send(source, payload, error);
    if (!command || !attacher_open_views(attacher, error))
        return FALSE;
    if (!attacher->has_witness)
        attacher->has_witness = witness_start(attacher->witness, run, attacher->scx, error);
    if (!attacher->has_witness)
        return FALSE;
    if (source->caveat)
        run_warn(run, "%s", source->caveat);

    gboolean again = TRUE;
    for (guint try = 1; again; try++) {
        again = FALSE;
        g_autoptr(Attachment) attachment = attachment_new(run, source, &attacher->logs);
        if (!attacher_detach(attacher, TRUE, error) ||
            !note_earlier_state(attacher, attachment, error) ||
            !attachment_start(attachment, (const char *const *)command, error))
            return FALSE;
        g_ptr_array_add(attacher->attachments, g_steal_pointer(&attachment));
        if (!await_attachment(attacher, attacher_latest(attacher), try < TRIES_MAX ? &again : NULL,
                              error))
            return FALSE;
    }
    return TRUE;
}
