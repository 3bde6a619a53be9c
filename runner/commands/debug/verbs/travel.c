#include "runner/commands/debug/verbs/travel.h"

#include "runner/base/error.h"

gboolean travel_check_seed(const Debugger *debugger, GError **error)
{
    return debugger->past.journal ||
           runner_fail(error, RUNNER_ERROR_USAGE,
                       "only an exact run can go back; start coldread with --seed N");
}

gboolean travel_on(Debugger *debugger, guint64 to_us, Probe *probe, GError **error)
{
    gboolean going = TRUE;
    while (going && debugger_now_us(debugger) < to_us && !(probe && probe->has_stopped))
        going = debugger_run_to(debugger, to_us, probe, error);
    return going;
}

gboolean travel_needs_restart(const Debugger *debugger, guint64 to_us)
{
    /* A run that was concluded is over, although the guest could have gone on. */
    const RunStatus *status = run_view(debugger->run)->status;
    return to_us < debugger_now_us(debugger) ||
           (to_us > debugger_now_us(debugger) && status->over && !status->cut_short);
}

gboolean travel_to(Debugger *debugger, guint64 to_us, GError **error)
{
    return (!travel_needs_restart(debugger, to_us) || debugger_restart(debugger, error)) &&
           travel_on(debugger, to_us, NULL, error);
}

void travel_end(Debugger *debugger)
{
    /* The user has heard all that happened on the way. */
    debugger_drop_news(debugger);
    const JournalAction *first = journal_peek(debugger->past.journal);
    if (!first)
        return;
    g_autofree char *line = g_strdup(first->line);
    guint later = journal_forget_rest(debugger->past.journal) - 1;
    g_autofree char *news = later ? g_strdup_printf("undone: %s, and %u more", line, later)
                                  : g_strdup_printf("undone: %s", line);
    debugger_add_news(debugger, news);
}
