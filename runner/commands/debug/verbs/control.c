/* The commands that stop and start the guest. */
#include "runner/base/text.h"
#include "runner/commands/debug/verbs/commands.h"
#include "runner/commands/debug/verbs/condition.h"
#include "runner/run/pace.h"

/* Nobody can press Ctrl-C in a script. */
#define UNATTENDED_LIMIT_US (60 * G_TIME_SPAN_SECOND)

/* "frozen at 1.250 s", with @why if that is not NULL. Leaves the JSON object open. */
static void begin_state(const Debugger *debugger, const char *why, const SectionOut *out)
{
    if (!why && debugger->run && run_is_trapped(debugger->run))
        why = AT_SCHEDULER_ERROR;
    g_autofree char *safe = why ? text_safe(why) : NULL;
    if (out->text)
        g_string_append_printf(out->text, "%s at %.3f s%s%s\n", debugger_state(debugger),
                               debugger_now_us(debugger) / 1e6, why ? ": " : "", why ? safe : "");
    if (out->json) {
        json_out_object(out->json, out->key);
        json_out_string(out->json, "state", debugger_state(debugger));
        json_out_uint(out->json, "t_us", debugger_now_us(debugger));
        json_out_string(out->json, "why", why);
    }
}

static gboolean write_state(const Debugger *debugger, const char *why, const SectionOut *out)
{
    begin_state(debugger, why, out);
    if (out->json)
        json_out_end(out->json);
    return TRUE;
}

static void write_fact(const SectionOut *out, const char *name, const char *value)
{
    g_autofree char *safe = value ? text_safe_lines(value) : NULL;
    if (out->text && value)
        g_string_append_printf(out->text, "%-10s %s\n", name, safe);
    if (out->json)
        json_out_string(out->json, name, value);
}

gboolean command_status(Debugger *debugger, G_GNUC_UNUSED const char *argument,
                        const SectionOut *out, GError **error)
{
    GuestView *guest = debugger_look(debugger, error);
    if (!guest)
        return FALSE;
    const SnapshotNotes *notes = guest_view_notes(guest);
    begin_state(debugger, debugger->run ? NULL : notes->trigger, out);
    write_fact(out, "scenario", notes->scenario);
    write_fact(out, "kernel", notes->release);
    write_fact(out, "reproduce", notes->reproduce);
    for (char **reason = notes->reasons; reason && *reason; reason++)
        write_fact(&(SectionOut){.text = out->text}, "failed", *reason);
    if (out->json) {
        json_out_strings(out->json, "reasons",
                         notes->reasons ? (const char *const *)notes->reasons
                                        : (const char *[]){NULL});
        json_out_end(out->json);
    }
    return TRUE;
}

static void stand_still(Debugger *debugger)
{
    debugger->running = FALSE;
    debugger_settle(debugger);
}

gboolean command_freeze(Debugger *debugger, G_GNUC_UNUSED const char *argument,
                        const SectionOut *out, G_GNUC_UNUSED GError **error)
{
    stand_still(debugger);
    return write_state(debugger, NULL, out);
}

gboolean command_continue(Debugger *debugger, G_GNUC_UNUSED const char *argument,
                          const SectionOut *out, GError **error)
{
    debugger->running =
        debugger_check_can_run(debugger, error) && debugger_release(debugger, error);
    return debugger->running && write_state(debugger, NULL, out);
}

/* Stops short at a scheduler's error. */
static gboolean run_to(Debugger *debugger, guint64 at_us, GError **error)
{
    while (debugger_now_us(debugger) < at_us) {
        if (!debugger_turn(debugger, at_us, error))
            return FALSE;
        if (run_is_trapped(debugger->run))
            break;
    }
    return TRUE;
}

gboolean command_step(Debugger *debugger, const char *argument, const SectionOut *out,
                      GError **error)
{
    guint64 length_us = run_view(debugger->run)->scenario->freeze_every_us;
    if (*argument && !units_parse_duration(argument, &length_us, error))
        return FALSE;
    stand_still(debugger);
    return debugger_check_can_run(debugger, error) &&
           run_to(debugger, debugger_now_us(debugger) + length_us, error) &&
           write_state(debugger, NULL, out);
}

static char *test_expression(Debugger *debugger, const char *text, GError **error)
{
    g_autofree char *test = g_strdup_printf("(%s) != 0", text);
    g_autoptr(ExprResult) checked =
        debugger_look(debugger, error) ? expr_type(debugger->scope, text, error) : NULL;
    g_autoptr(ExprResult) result = checked ? expr_evaluate(debugger->scope, test, error) : NULL;
    for (guint cpu = 0; result && cpu < result->values->len; cpu++) {
        double truth;
        if (typed_value_number(&g_array_index(result->values, ExprValue, cpu).typed, &truth) &&
            truth)
            return result->per_cpu ? g_strdup_printf("%s holds on CPU %u", text, cpu)
                                   : g_strdup_printf("%s holds", text);
    }
    return NULL;
}

static gboolean give_up(guint64 limit_us, GError **error)
{
    g_autofree char *limit = text_duration(limit_us);
    return runner_fail(error, RUNNER_ERROR_USAGE, "that did not happen within %s", limit);
}

/* Holds the guest at each sample, so that it stops in the very freeze that met the condition. */
static char *run_until(Debugger *debugger, const Condition *condition, GError **error)
{
    const Run *run = debugger->run;
    guint64 limit_us =
        condition->within_us || debugger->attended ? condition->within_us : UNATTENDED_LIMIT_US;
    guint64 end_us = limit_us ? debugger_now_us(debugger) + limit_us : G_MAXUINT64;
    guint reasons_before = run_view(run)->status->reasons->len;
    while (debugger_now_us(debugger) < end_us) {
        g_autoptr(GError) stopped = NULL;
        run_to(debugger, pace_next_freeze_us(run, end_us), &stopped);
        char *met = NULL;
        if (condition->kind == CONDITION_METRIC)
            met = condition_find_match(condition, run_view(run)->ledger);
        else if (condition->kind == CONDITION_EXPRESSION)
            met = test_expression(debugger, condition->text, stopped ? NULL : &stopped);
        else if (run_view(run)->status->reasons->len > reasons_before)
            met = g_strdup("the run has failed");
        if (met)
            return met;
        if (run_is_trapped(run) && !stopped)
            return g_strdup(AT_SCHEDULER_ERROR);
        if (stopped) {
            g_propagate_error(error, g_steal_pointer(&stopped));
            return NULL;
        }
    }
    give_up(limit_us, error);
    return NULL;
}

gboolean command_until(Debugger *debugger, const char *argument, const SectionOut *out,
                       GError **error)
{
    g_auto(Condition) condition = {0};
    if (!condition_parse(&condition, argument, run_view(debugger->run)->ledger, error))
        return FALSE;
    stand_still(debugger);
    if (!debugger_check_can_run(debugger, error))
        return FALSE;
    /* A time is its own limit, so a script needs none. */
    if (condition.kind == CONDITION_TIME) {
        guint64 end_us = debugger_now_us(debugger) + condition.within_us;
        if (condition.within_us && condition.at_us > end_us)
            return run_to(debugger, end_us, error) && give_up(condition.within_us, error);
        return run_to(debugger, condition.at_us, error) && write_state(debugger, NULL, out);
    }
    g_autofree char *met = run_until(debugger, &condition, error);
    debugger_settle(debugger);
    return met && write_state(debugger, met, out);
}
