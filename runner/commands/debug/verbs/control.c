/* The commands that stop and start the guest. */
#include "runner/commands/debug/verbs/control.h"

#include "runner/base/text.h"
#include "runner/commands/debug/verbs/commands.h"
#include "runner/commands/debug/verbs/condition.h"
#include "runner/run/pace.h"

/* Nobody can press Ctrl-C in a script. */
#define UNATTENDED_LIMIT_US (60 * G_TIME_SPAN_SECOND)

void begin_state(const Debugger *debugger, const char *why, const SectionOut *out)
{
    if (!why && debugger->run && run_is_trapped(debugger->run))
        why = AT_SCHEDULER_ERROR;
    g_autofree char *safe = why ? text_safe(why) : NULL;
    g_autofree char *now = debugger_now_text(debugger);
    if (out->text)
        g_string_append_printf(out->text, "%s at %s s%s%s\n", debugger_state(debugger), now,
                               why ? ": " : "", why ? safe : "");
    if (out->json) {
        json_out_object(out->json, out->key);
        json_out_string(out->json, "state", debugger_state(debugger));
        json_out_uint(out->json, "t_us", debugger_now_us(debugger));
        json_out_string(out->json, "why", why);
    }
}

gboolean write_state(const Debugger *debugger, const char *why, const SectionOut *out)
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
        g_string_append_printf(out->text, "%-11s %s\n", name, safe);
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
    if (debugger->past.journal) {
        VmMoment moment = {0};
        machine_fingerprint(debugger->machine, &moment);
        g_autofree char *digits = g_strdup_printf("%016" G_GINT64_MODIFIER "x", moment.fingerprint);
        write_fact(out, "fingerprint", digits);
        write_fact(out, "diverged", debugger->past.divergence);
    }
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

void stand_still(Debugger *debugger)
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

gboolean command_step(Debugger *debugger, const char *argument, const SectionOut *out,
                      GError **error)
{
    guint64 length_us = run_view(debugger->run)->scenario->freeze_every_us;
    if (*argument && !units_parse_duration(argument, &length_us, error))
        return FALSE;
    stand_still(debugger);
    return debugger_check_can_run(debugger, error) &&
           debugger_run_to(debugger, debugger_now_us(debugger) + length_us, NULL, error) &&
           write_state(debugger, NULL, out);
}

static gboolean give_up(guint64 limit_us, GError **error)
{
    g_autofree char *limit = text_duration(limit_us);
    return runner_fail(error, RUNNER_ERROR_USAGE, "that did not happen within %s", limit);
}

gboolean run_until_stopped(Debugger *debugger, Probe *probe, guint64 within_us, GError **error)
{
    const Run *run = debugger->run;
    guint64 limit_us = within_us || debugger->attended ? within_us : UNATTENDED_LIMIT_US;
    guint64 end_us = limit_us ? debugger_now_us(debugger) + limit_us : G_MAXUINT64;
    while (debugger_now_us(debugger) < end_us) {
        if (!debugger_run_to(debugger, pace_next_freeze_us(run, end_us), probe, error))
            return FALSE;
        if (probe->has_stopped || run_is_trapped(run))
            return TRUE;
    }
    return give_up(limit_us, error);
}

typedef struct {
    Debugger *debugger;
    const Condition *condition;
    guint reasons_before;
    char *met;
    GError *error;
} Wait;

static gboolean is_met(void *data)
{
    Wait *wait = data;
    const RunView *run = run_view(wait->debugger->run);
    if (wait->condition->kind == CONDITION_METRIC)
        wait->met = condition_find_match(wait->condition, run->ledger);
    else if (wait->condition->kind == CONDITION_EXPRESSION)
        wait->met =
            condition_test(wait->debugger->scope, wait->condition->text, NULL, &wait->error);
    else if (run->status->reasons->len > wait->reasons_before)
        wait->met = g_strdup("the run has failed");
    return wait->met || wait->error;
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
            return debugger_run_to(debugger, end_us, NULL, error) &&
                   give_up(condition.within_us, error);
        return debugger_run_to(debugger, condition.at_us, NULL, error) &&
               write_state(debugger, NULL, out);
    }
    if (condition.kind == CONDITION_EXPRESSION && !condition_check(debugger, condition.text, error))
        return FALSE;
    Wait wait = {.debugger = debugger,
                 .condition = &condition,
                 .reasons_before = run_view(debugger->run)->status->reasons->len};
    gboolean stopped = run_until_stopped(debugger, &(Probe){.wants_stop = is_met, .data = &wait},
                                         condition.within_us, error);
    g_autofree char *met = wait.met;
    debugger_settle(debugger);
    if (wait.error)
        g_propagate_error(error, wait.error);
    return stopped && !wait.error && write_state(debugger, met, out);
}
