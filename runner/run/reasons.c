/* A run's verdict, with its reasons and warnings. */
#include "runner/base/text.h"
#include "runner/run/private.h"

#define MAX_LISTED 200
#define LEFT_OUT "and more, left out"

static gboolean has_same_text(const void *reason, const void *other)
{
    return g_str_equal(((const Reason *)reason)->text, ((const Reason *)other)->text);
}

void run_add_reason(const RunView *view, Reason *reason)
{
    RunStatus *status = &run_of(view)->status;
    Verdict verdict = reason_code_verdict(reason->code);
    status->verdict = status->verdict == VERDICT_PASS ? verdict : MAX(status->verdict, verdict);
    status->guest_failed |= verdict == VERDICT_FAIL && !reason->is_commands_own;
    if (status->reasons->len < MAX_LISTED &&
        !g_ptr_array_find_with_equal_func(status->reasons, reason, has_same_text, NULL)) {
        g_ptr_array_add(status->reasons, reason);
        return;
    }
    if (status->reasons->len == MAX_LISTED)
        g_ptr_array_add(status->reasons,
                        reason_new(REASON_LEFT_OUT, "reasons", g_strdup(LEFT_OUT)));
    reason_free(reason);
}

void run_give_reason(const RunView *view, ReasonCode code, const char *subject, const char *format,
                     ...)
{
    run_add_reason(view, reason_new(code, subject, TEXT_FORMAT_REST(format)));
}

void run_warn(const RunView *view, const char *format, ...)
{
    GPtrArray *warnings = view->status->warnings;
    g_autofree char *text = TEXT_FORMAT_REST(format);
    if (warnings->len == MAX_LISTED)
        g_ptr_array_add(warnings, g_strdup(LEFT_OUT));
    else if (warnings->len < MAX_LISTED &&
             !g_ptr_array_find_with_equal_func(warnings, text, g_str_equal, NULL))
        g_ptr_array_add(warnings, g_steal_pointer(&text));
}

void run_abort(const RunView *view, const GError *error)
{
    Run *run = run_of(view);
    g_autoptr(GError) cause = g_error_copy(error);
    if (run->machine)
        machine_explain(run->machine, &cause);
    run->status.guest_lost |= cause->domain == AGENT_ERROR
                                  ? cause->code != AGENT_ERROR_REFUSED
                                  : run->machine && machine_is_lost(run->machine);
    run->status.over = run->status.cut_short = TRUE;
    run_add_reason(view, reason_from_error(cause, run->stage));
}

gboolean run_go_on(Run *run, GError *error)
{
    if (!error)
        return TRUE;
    if (!run->options.end_at_failure || !run->status.guest_lost ||
        run->status.verdict != VERDICT_FAIL)
        run_abort(&run->view, error);
    g_error_free(error);
    return FALSE;
}
