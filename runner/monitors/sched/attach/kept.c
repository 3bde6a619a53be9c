#include "runner/monitors/sched/attach/kept.h"

#include "runner/monitors/sched/attach/private.h"

struct KeptScheduler {
    Attachment *attachment; /* of no run */
    GString *printed[2];
    Witness *witness;
};

static Attachment *copy_attachment(const Attachment *from, const RunView *run,
                                   const SchedulerSource *source, SchedulerLogs *logs)
{
    Attachment *to = attachment_new(run, source, logs);
    to->spawn = from->spawn;
    to->name = g_strdup(from->name);
    to->load_us = from->load_us;
    to->attach_count = from->attach_count;
    to->earlier_exit = from->earlier_exit;
    to->earlier_map = from->earlier_map;
    to->earlier_program = from->earlier_program;
    to->first_log_line = from->first_log_line;
    to->programs = from->programs ? g_array_ref(from->programs) : NULL;
    to->no_programs = from->no_programs ? g_error_copy(from->no_programs) : NULL;
    return to;
}

KeptScheduler *kept_scheduler_new(const Attacher *attacher)
{
    const Attachment *attached = attacher->attached;
    const SchedulerLogs *logs = &attacher->logs;
    if (!attached || attacher->attachments->len > 1 || attached->exited || attached->exit ||
        logs->openings[0]->len + logs->openings[1]->len < logs->bytes[0] + logs->bytes[1])
        return NULL;
    KeptScheduler *kept = g_new(KeptScheduler, 1);
    *kept = (KeptScheduler){.attachment = copy_attachment(attached, NULL, NULL, NULL),
                            .witness = witness_new()};
    for (guint i = 0; i < G_N_ELEMENTS(kept->printed); i++)
        kept->printed[i] = g_string_new_len(logs->openings[i]->str, (gssize)logs->openings[i]->len);
    witness_copy(kept->witness, attacher->witness);
    return kept;
}

void kept_scheduler_free(KeptScheduler *kept)
{
    attachment_free(kept->attachment);
    for (guint i = 0; i < G_N_ELEMENTS(kept->printed); i++)
        g_string_free(kept->printed[i], TRUE);
    witness_free(kept->witness);
    g_free(kept);
}

gboolean attacher_adopt(Attacher *attacher, const KeptScheduler *kept,
                        const SchedulerSource *source, GError **error)
{
    const RunView *run = attacher->run;
    if (!attacher_open_views(attacher, error))
        return FALSE;
    witness_copy(attacher->witness, kept->witness);
    witness_adopt(attacher->witness, run->agent);
    attacher->has_witness = TRUE;

    Attachment *attachment = copy_attachment(kept->attachment, run, source, &attacher->logs);
    attachment->inherited = TRUE;
    g_ptr_array_add(attacher->attachments, attachment);
    if (!attachment_adopt(attachment, attachment->spawn, kept->printed, error) ||
        !run_freeze(run, error))
        return FALSE;
    attacher->attached = attachment;
    error_trap_arm(&attacher->trap, run, attacher->scx);
    return run_resume(run, error);
}
