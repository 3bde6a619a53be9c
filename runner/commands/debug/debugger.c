#include "runner/commands/debug/debugger.h"

#include "runner/base/text.h"
#include "runner/commands/exec/gdb.h"
#include "runner/monitors/postmortem/postmortem.h"

#include <unistd.h>

#define GDB_LOOK_MS 20
#define TRAP_SAMPLE_US 20000
#define RUN_IS_OVER "the run has ended; the guest can still be looked at"

static void add_note(const char *line, void *debugger)
{
    g_queue_push_tail(&((Debugger *)debugger)->news, g_strdup(line));
}

static void take_turn(void *data)
{
    Debugger *debugger = data;
    Turn *turn = &debugger->turn;
    turn->going = gdb_run_turn(debugger->run, turn->hold_at_us, turn->fds, turn->fd_count);
}

static gboolean ask_probe(Probe *probe)
{
    if (probe && !probe->has_stopped)
        probe->has_stopped = probe->wants_stop(probe->data);
    return probe && probe->has_stopped;
}

static void look_in_turn(void *data)
{
    Debugger *debugger = data;
    Turn *turn = &debugger->turn;
    if (fiber_state(turn->fiber) != FIBER_RUNNING || !turn->probe)
        return;
    if (ask_probe(turn->probe)) {
        run_hold(debugger->run);
        fiber_pause(turn->fiber);
    } else if (g_get_monotonic_time() - turn->sampled_at_us > TRAP_SAMPLE_US) {
        /* Only a sample tells the run how far a guest has come that keeps stopping by itself. */
        run_hold(debugger->run);
        turn->sampled_at_us = g_get_monotonic_time();
    }
}

/* Lets a paused turn run to its end. */
static void finish_turn(Debugger *debugger)
{
    if (fiber_state(debugger->turn.fiber) != FIBER_PAUSED)
        return;
    debugger->turn.probe = NULL;
    fiber_run(debugger->turn.fiber);
}

Debugger *debugger_new_live(Run *run)
{
    const RunView *view = run_view(run);
    Debugger *debugger = g_new0(Debugger, 1);
    debugger->run = run;
    debugger->signals = machine_signals(run_machine(run));
    debugger->scope = expr_scope_new(view->target, view->scenario->root);
    debugger->trends = trends_new();
    debugger->turn.fiber = fiber_new(take_turn, debugger);
    run_set_observer(run, (RunObserver){.look = look_in_turn, .data = debugger});
    debugger->warnings_told = view->status->warnings->len;
    ui_clear(view->ui);
    debugger->ui_before = *view->ui;
    view->ui->quiet = TRUE;
    view->ui->sink = add_note;
    view->ui->sink_data = debugger;
    debugger_settle(debugger);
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
    if (debugger->run) {
        finish_turn(debugger);
        fiber_free(debugger->turn.fiber);
        run_set_observer(debugger->run, (RunObserver){0});
        *run_view(debugger->run)->ui = debugger->ui_before;
    }
    expr_scope_free(debugger->scope);
    g_clear_pointer(&debugger->guest, guest_view_free);
    g_clear_pointer(&debugger->trends, trends_free);
    g_queue_clear_full(&debugger->news, g_free);
    g_free(debugger);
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

const char *debugger_state(const Debugger *debugger)
{
    if (!debugger->run)
        return "snapshot";
    if (run_view(debugger->run)->status->over)
        return "ended";
    return debugger->running ? "running" : "frozen";
}

/* gdb sets the guest running when it detaches, also one that we had frozen. */
static void take_back_from_gdb(Debugger *debugger)
{
    Machine *machine = run_machine(debugger->run);
    gboolean was_lent = debugger->lent_to_gdb;
    debugger->lent_to_gdb = gdb_is_attached(machine);
    if (!was_lent || debugger->lent_to_gdb || !machine_is_frozen(machine) ||
        !vm_freeze(machine_vm(machine), NULL))
        return;
    /* A fresh sample, since time has passed. */
    run_release(debugger->run);
}

static void hold(Debugger *debugger)
{
    Run *run = debugger->run;
    take_back_from_gdb(debugger);
    if (machine_is_frozen(run_machine(run)) || debugger->lent_to_gdb)
        return;
    g_clear_pointer(&debugger->guest, guest_view_free);
    run_hold(run);
    trends_record(debugger->trends, run_view(run)->ledger,
                  run_view(run)->scenario->freeze_every_us);
}

GuestView *debugger_look(Debugger *debugger, GError **error)
{
    Run *run = debugger->run;
    if (!run)
        return debugger->guest;
    hold(debugger);
    if (debugger->lent_to_gdb) {
        /* gdb runs and stops the guest without a word to us. */
        g_clear_pointer(&debugger->guest, guest_view_free);
        address_space_invalidate(run_view(run)->target->space);
    } else if (!machine_is_frozen(run_machine(run)) && !run_view(run)->status->over) {
        (void)runner_fail(error, RUNNER_ERROR_BROKEN, "the guest cannot be frozen");
        return NULL;
    }
    if (!debugger->guest)
        debugger->guest = postmortem_view(run_view(run), "the debugger");
    return debugger->guest;
}

static gboolean fail_as_over(GError **error)
{
    return runner_fail(error, RUNNER_ERROR_GUEST, RUN_IS_OVER);
}

gboolean debugger_release(Debugger *debugger, GError **error)
{
    Run *run = debugger->run;
    finish_turn(debugger);
    if (run_view(run)->status->guest_lost)
        return fail_as_over(error);
    g_clear_pointer(&debugger->guest, guest_view_free);
    take_back_from_gdb(debugger);
    return debugger->lent_to_gdb || run_release(run) || fail_as_over(error);
}

void debugger_settle(Debugger *debugger)
{
    if (!debugger->run)
        return;
    debugger->running = debugger->running && !run_view(debugger->run)->status->over &&
                        debugger_release(debugger, NULL);
    if (!debugger->running)
        hold(debugger);
}

/* Whether a signal has come since the last call. Any but a person's Ctrl-C ends the debugger. */
static gboolean take_signal(Debugger *debugger)
{
    Machine *machine = debugger->run ? run_machine(debugger->run) : NULL;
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

gboolean debugger_check_can_run(Debugger *debugger, GError **error)
{
    if (gdb_is_attached(run_machine(debugger->run)))
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "gdb is attached, and it alone runs the guest");
    return !run_view(debugger->run)->status->over || fail_as_over(error);
}

/* One turn, as run_turn(); or the rest of one that is paused. */
static gboolean turn(Debugger *debugger, guint64 hold_at_us, GPollFD *fds, guint fd_count)
{
    Run *run = debugger->run;
    g_clear_pointer(&debugger->guest, guest_view_free);
    take_back_from_gdb(debugger);
    debugger->turn.hold_at_us = hold_at_us;
    debugger->turn.fds = fds;
    debugger->turn.fd_count = fd_count;
    debugger->turn.going = TRUE;
    fiber_run(debugger->turn.fiber);
    trends_record(debugger->trends, run_view(run)->ledger,
                  run_view(run)->scenario->freeze_every_us);
    return debugger->turn.going;
}

gboolean debugger_run_to(Debugger *debugger, guint64 at_us, Probe *probe, GError **error)
{
    Run *run = debugger->run;
    while (debugger_now_us(debugger) < at_us) {
        debugger->turn.probe = probe;
        gboolean going = !run_view(run)->status->over && turn(debugger, at_us, NULL, 0);
        debugger->turn.probe = NULL;
        if (take_signal(debugger))
            return runner_fail(error, RUNNER_ERROR_INTERRUPTED, "interrupted");
        if (machine_is_frozen(run_machine(run)) && ask_probe(probe))
            break;
        if (!going)
            return fail_as_over(error);
        if (run_is_trapped(run))
            break;
    }
    return TRUE;
}

Wake debugger_wait(Debugger *debugger, gint64 timeout_us)
{
    GPollFD fds[] = {{STDIN_FILENO, G_IO_IN}, {debugger->signals->fd, G_IO_IN}};
    if (!debugger->running && debugger->run && machine_options(run_machine(debugger->run))->gdb) {
        g_poll(fds, G_N_ELEMENTS(fds), GDB_LOOK_MS);
        hold(debugger);
    } else if (!debugger->running) {
        g_poll(fds, G_N_ELEMENTS(fds), timeout_us < 0 ? -1 : timeout_us / G_TIME_SPAN_MILLISECOND);
    } else if (!turn(debugger, RUN_NO_LIMIT, fds, 1)) {
        add_note(RUN_IS_OVER, debugger);
        debugger_settle(debugger);
    } else if (run_is_trapped(debugger->run)) {
        add_note("frozen: " AT_SCHEDULER_ERROR, debugger);
        debugger->running = FALSE;
    }
    if (take_signal(debugger))
        return WAKE_INTERRUPT;
    return fds[0].revents ? WAKE_INPUT : WAKE_OTHER;
}

char *debugger_take_news(Debugger *debugger)
{
    const RunStatus *status = debugger->run ? run_view(debugger->run)->status : NULL;
    g_autofree char *news = NULL;
    if (status && debugger->reasons_told < status->reasons->len)
        news =
            g_strconcat(verdict_name(status->verdict), ": ",
                        ((Reason *)status->reasons->pdata[debugger->reasons_told++])->text, NULL);
    else if (status && debugger->warnings_told < status->warnings->len)
        news = g_strconcat("warning: ", status->warnings->pdata[debugger->warnings_told++], NULL);
    else
        news = g_queue_pop_head(&debugger->news);
    return news ? text_safe_lines(news) : NULL;
}
