#include "runner/monitors/sched/attach/attachment.h"
#include "runner/monitors/sched/complaint.h"

void attachment_free(Attachment *attachment)
{
    scheduler_process_free(attachment->process);
    scx_exit_free(attachment->exit);
    g_free(attachment->name);
    g_free(attachment);
}

gboolean attachment_fail(Attachment *attachment, ReasonCode code, const char *happened,
                         GError **error)
{
    const ScxExit *record = attachment->exit;
    g_autoptr(GString) text = g_string_new(NULL);
    const char *name = attachment->name ? attachment->name : attachment->source->label;
    g_string_printf(text, "the scheduler %s %s", name, happened);
    if (record)
        g_string_append_printf(text, ": %s (%s)", record->kind,
                               record->reason ? record->reason : "no reason given");
    if (record && record->code)
        g_string_append_printf(text, ", code %" G_GINT64_FORMAT, record->code);
    if (record && record->message)
        g_string_append_printf(text, ": %s", record->message);

    g_autofree char *complaint = scheduler_complaint(attachment->process->errors->str);
    if (complaint && !(record && record->message))
        g_string_append_printf(text, "; %s", complaint);
    attachment->failed = TRUE;
    g_autofree char *file = g_path_get_basename(name);
    g_autofree char *subject = g_strjoin(": ", file, record ? record->kind : NULL, NULL);
    return reason_fail(error, code, subject, "%s", text->str);
}

gboolean attachment_was_unregistered(const Attachment *attachment)
{
    return !attachment->exit || strcmp(attachment->exit->kind, "SCX_EXIT_UNREG") == 0;
}

char *attachment_describe_loss(const Attachment *attachment)
{
    const ScxExit *record = attachment->exit;
    if (attachment_was_unregistered(attachment) && attachment->process->exited)
        return scheduler_process_ending(attachment->process);
    if (record && record->is_error)
        return g_strdup("was ejected");
    return g_strdup(record && record->wants_restart ? "left and did not come back" : "left");
}

/* A program's own loader acts on the kernel's request. coldread's does not. */
gboolean attachment_may_restart(const Attachment *attachment)
{
    return attachment->exit && attachment->exit->wants_restart && !attachment->process->exited &&
           !attachment->source->is_object;
}
