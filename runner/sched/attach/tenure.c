#include "runner/sched/attach/tenure.h"
#include "runner/sched/complaint.h"

void tenure_free(Tenure *tenure)
{
    scheduler_process_free(tenure->process);
    scx_exit_free(tenure->exit);
    g_free(tenure->name);
    g_free(tenure);
}

gboolean tenure_fail(Tenure *tenure, const char *happened, GError **error)
{
    const ScxExit *record = tenure->exit;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "the scheduler %s %s",
                    tenure->name ? tenure->name : tenure->source->label, happened);
    if (record)
        g_string_append_printf(text, ": %s (%s)", record->kind,
                               record->reason ? record->reason : "no reason given");
    if (record && record->code)
        g_string_append_printf(text, ", code %" G_GINT64_FORMAT, record->code);
    if (record && record->message)
        g_string_append_printf(text, ": %s", record->message);

    g_autofree char *complaint = scheduler_complaint(tenure->process->errors->str);
    if (complaint && !(record && record->message))
        g_string_append_printf(text, "; %s", complaint);
    tenure->failed = TRUE;
    return runner_fail(error, RUNNER_ERROR_GUEST, "%s", text->str);
}

gboolean tenure_was_unregistered(const Tenure *tenure)
{
    return !tenure->exit || strcmp(tenure->exit->kind, "SCX_EXIT_UNREG") == 0;
}

char *tenure_describe_loss(const Tenure *tenure)
{
    const ScxExit *record = tenure->exit;
    if (tenure_was_unregistered(tenure) && tenure->process->exited)
        return scheduler_process_ending(tenure->process);
    if (record && record->is_error)
        return g_strdup("was ejected");
    return g_strdup(record && record->wants_restart ? "left and did not come back" : "left");
}

/* A program's own loader acts on the kernel's request. coldread's does not. */
gboolean tenure_may_restart(const Tenure *tenure)
{
    return tenure->exit && tenure->exit->wants_restart && !tenure->process->exited &&
           !tenure->source->is_object;
}
