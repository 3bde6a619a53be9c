#include "runner/commands/debug/debugger.h"

#include "runner/base/text.h"
#include "runner/commands/debug/motion.h"
#include "runner/monitors/sched/sched.h"

void debugger_add_news(Debugger *debugger, const char *line)
{
    g_queue_push_tail(&debugger->news, g_strdup(line));
}

static void add_note(const char *line, void *debugger)
{
    debugger_add_news(debugger, line);
}

static void adopt_run(Debugger *debugger, Run *run)
{
    const RunView *view = run_view(run);
    debugger->run = run;
    debugger->scope = expr_scope_new(view->target, view->scenario->root);
    debugger->trends = trends_new();
    debugger->reasons_told = 0;
    debugger->warnings_told = view->status->warnings->len;
    motion_begin(debugger);
}

static void drop_views(Debugger *debugger)
{
    g_clear_pointer(&debugger->scope, expr_scope_free);
    g_clear_pointer(&debugger->guest, guest_view_free);
    g_clear_pointer(&debugger->trends, trends_free);
}

Debugger *debugger_new_live(Run *run, const RunSpec *spec, const GArray *recorded)
{
    Debugger *debugger = g_new0(Debugger, 1);
    debugger->machine = run_machine(run);
    debugger->signals = machine_signals(debugger->machine);
    if (machine_options(debugger->machine)->seeded) {
        debugger->past = (Past){.journal = journal_new(recorded), .spec = *spec};
        journal_note_file(debugger->past.journal, sched_current_path(run_view(run)), 0);
    }
    Ui *ui = machine_ui(debugger->machine);
    ui_clear(ui);
    debugger->ui_before = *ui;
    ui->quiet = TRUE;
    ui->sink = add_note;
    ui->sink_data = debugger;
    adopt_run(debugger, run);
    return debugger;
}

Debugger *debugger_new_saved(Snapshot *snapshot, Signals *signals)
{
    Debugger *debugger = g_new0(Debugger, 1);
    debugger->snapshot = snapshot;
    debugger->signals = signals;
    debugger->scope = expr_scope_new(snapshot->target, snapshot->notes.root);
    debugger->guest = guest_view_new(snapshot->target, snapshot->registers, &snapshot->notes);
    return debugger;
}

void debugger_free(Debugger *debugger)
{
    /* Only a run whose results are kept needs its step to end. */
    if (debugger->run)
        motion_end(debugger, debugger->fatal_signal || !run_view(debugger->run)->shown_folder);
    if (debugger->machine)
        *machine_ui(debugger->machine) = debugger->ui_before;
    drop_views(debugger);
    g_clear_pointer(&debugger->past.journal, journal_free);
    g_free(debugger->past.divergence);
    g_queue_clear_full(&debugger->news, g_free);
    g_free(debugger);
}

Run *debugger_run_again(Machine *machine, const RunSpec *spec, GError **error)
{
    MachineOptions options = *machine_options(machine);
    machine_assign(machine, machine_kernel(machine), &options, machine_ui(machine));
    return run_new(spec, machine, error);
}

/* Ctrl-C only starts it over, since there is no guest to look at before time 0. */
static Run *start_again(Debugger *debugger, GError **error)
{
    for (;;) {
        g_autoptr(Run) run = debugger_run_again(debugger->machine, &debugger->past.spec, error);
        if (!run)
            return NULL;
        gboolean started = run_start(run);
        if (debugger_take_signal(debugger) && !debugger->wants_quit)
            continue;
        const GPtrArray *reasons = run_view(run)->status->reasons;
        if (started && !debugger->wants_quit)
            return g_steal_pointer(&run);
        (void)runner_fail(error, RUNNER_ERROR_BROKEN, "the run did not start again: %s",
                          reasons->len ? ((Reason *)reasons->pdata[0])->text : "interrupted");
        return NULL;
    }
}

gboolean debugger_restart(Debugger *debugger, GError **error)
{
    if (!run_check(&debugger->past.spec, error))
        return FALSE;
    motion_end(debugger, TRUE);
    drop_views(debugger);
    g_clear_pointer(&debugger->run, run_free);
    debugger->past.passes++;
    journal_rewind(debugger->past.journal);
    Run *run = start_again(debugger, error);
    if (run)
        adopt_run(debugger, run);
    debugger->wants_quit |= !run;
    return run && debugger_check_same(debugger, error);
}

gboolean debugger_check_same(Debugger *debugger, GError **error)
{
    gboolean diverged = debugger->past.has_just_diverged;
    debugger->past.has_just_diverged = FALSE;
    return !diverged || runner_fail(error, RUNNER_ERROR_BROKEN, "%s", debugger->past.divergence);
}

Target *debugger_target(const Debugger *debugger)
{
    return debugger->run ? run_view(debugger->run)->target : debugger->snapshot->target;
}

guint64 debugger_now_us(const Debugger *debugger)
{
    return debugger->run ? run_view(debugger->run)->ledger->now_us
                         : debugger->snapshot->notes.run_us;
}

char *debugger_now_text(const Debugger *debugger)
{
    guint64 now_us = debugger_now_us(debugger);
    int decimals = !debugger->past.journal || now_us % 1000 == 0 ? 3 : now_us % 100 == 0 ? 4 : 6;
    return g_strdup_printf("%.*f", decimals, (double)now_us / 1e6);
}

const char *debugger_state(const Debugger *debugger)
{
    if (!debugger->run)
        return "snapshot";
    if (run_view(debugger->run)->status->over)
        return "ended";
    return debugger->running ? "running" : "frozen";
}

gboolean debugger_take_signal(Debugger *debugger)
{
    Machine *machine = debugger->machine;
    int number = machine && machine_signal(machine) ? machine_signal(machine)
                                                    : signals_take(debugger->signals);
    if (machine)
        machine_set_signal(machine, 0);
    if (number && (number != SIGINT || !debugger->attended)) {
        debugger->fatal_signal = number;
        debugger->wants_quit = TRUE;
    }
    return number != 0;
}

char *debugger_take_news(Debugger *debugger)
{
    const RunStatus *status = debugger->run ? run_view(debugger->run)->status : NULL;
    g_autofree char *news = NULL;
    g_autoptr(GError) diverged = NULL;
    if (!debugger_check_same(debugger, &diverged))
        news = g_strconcat("warning: ", diverged->message, NULL);
    else if (status && debugger->reasons_told < status->reasons->len)
        news =
            g_strconcat(verdict_name(status->verdict), ": ",
                        ((Reason *)status->reasons->pdata[debugger->reasons_told++])->text, NULL);
    else if (status && debugger->warnings_told < status->warnings->len)
        news = g_strconcat("warning: ", status->warnings->pdata[debugger->warnings_told++], NULL);
    else
        news = g_queue_pop_head(&debugger->news);
    return news ? text_safe_lines(news) : NULL;
}

void debugger_drop_news(Debugger *debugger)
{
    for (char *news; (news = debugger_take_news(debugger));)
        g_free(news);
}
