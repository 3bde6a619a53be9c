/* `back` and `goto`. */
#include "runner/commands/debug/verbs/commands.h"
#include "runner/commands/debug/verbs/control.h"
#include "runner/commands/debug/verbs/search.h"
#include "runner/commands/debug/verbs/travel.h"
#include "runner/commands/debug/verbs/words.h"
#include "runner/commands/debug/verbs/writer.h"

static gboolean go_to(Debugger *debugger, guint64 to_us, const SectionOut *out, GError **error)
{
    if (!travel_check_seed(debugger, error))
        return FALSE;
    gboolean restarts = travel_needs_restart(debugger, to_us);
    if (restarts && !journal_check_way(debugger->past.journal, to_us, error))
        return FALSE;
    gboolean arrived = travel_to(debugger, to_us, error);
    if (restarts)
        travel_end(debugger);
    return arrived && write_state(debugger, NULL, out);
}

gboolean command_goto(Debugger *debugger, const char *argument, const SectionOut *out,
                      GError **error)
{
    guint64 to_us;
    if (!units_parse_duration(argument, &to_us, error))
        return FALSE;
    stand_still(debugger);
    return go_to(debugger, travel_beat_us(to_us), out, error);
}

static gboolean back_until(Debugger *debugger, const char *text, const SectionOut *out,
                           GError **error)
{
    g_auto(Condition) condition = {0};
    if (!condition_parse(&condition, text, run_view(debugger->run)->ledger, error))
        return FALSE;
    if (condition.kind == CONDITION_TIME)
        return runner_fail(error, RUNNER_ERROR_USAGE, "to go back to a time, use goto");
    if (!travel_check_seed(debugger, error) ||
        !journal_check_way(debugger->past.journal, debugger_now_us(debugger), error) ||
        (condition.kind == CONDITION_EXPRESSION &&
         !condition_check(debugger, condition.text, error)))
        return FALSE;
    CaughtWrite write = {0};
    g_autofree char *why = search_back(debugger, &condition, &write, error);
    travel_end(debugger);
    GuestView *guest = why ? debugger_look(debugger, error) : NULL;
    if (!guest)
        return FALSE;
    begin_state(debugger, why, out);
    if (condition.kind == CONDITION_EXPRESSION)
        show_writer(debugger, guest, &write, out);
    else if (out->text)
        g_string_append(out->text, "  this was checked only at each sample; an expression in "
                                   "parentheses is checked at each write\n");
    if (out->json)
        json_out_end(out->json);
    return TRUE;
}

gboolean command_back(Debugger *debugger, const char *argument, const SectionOut *out,
                      GError **error)
{
    const char *rest = argument;
    g_autofree char *first = take_word(&rest);
    gboolean until = g_str_equal(first, "until");
    guint64 length_us = 0;
    if (until ? !*rest : !units_parse_duration(argument, &length_us, NULL))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "usage: back TIME, as in back 10ms; or back until CONDITION");
    stand_still(debugger);
    if (until)
        return back_until(debugger, rest, out, error);
    guint64 now_us = debugger_now_us(debugger), to_us = now_us - MIN(length_us, now_us);
    return go_to(debugger, travel_beat_us(to_us), out, error);
}
