#include "runner/commands/debug/motion.h"

#include "runner/commands/exec/gdb.h"
#include "runner/monitors/postmortem/postmortem.h"

#include <unistd.h>

#define GDB_LOOK_MS 20
#define TRAP_SAMPLE_US 20000
#define RUN_IS_OVER "the run has ended; the guest can still be looked at"

static VmMoment present_moment(const Debugger *debugger)
{
    VmMoment moment = {0};
    machine_fingerprint(debugger->machine, &moment);
    return moment;
}

guint64 debugger_now_ns(const Debugger *debugger)
{
    return present_moment(debugger).guest_ns - debugger->past.zero_ns;
}

static void compare_with_past(Debugger *debugger)
{
    Past *past = &debugger->past;
    Divergence found;
    if (!past->journal ||
        journal_compare(past->journal, machine_fingerprints(debugger->machine), &found))
        return;
    g_autofree char *when =
        found.different_ns <= past->zero_ns
            ? g_strdup("before time 0")
            : g_strdup_printf("between %.3f s and %.3f s",
                              (double)(MAX(found.same_ns, past->zero_ns) - past->zero_ns) / 1e9,
                              (double)(found.different_ns - past->zero_ns) / 1e9);
    g_free(past->divergence);
    past->divergence =
        g_strdup_printf("this is not the run that %s: it diverged %s",
                        found.from_recorded ? "was recorded" : "you went back in", when);
    past->has_just_diverged = TRUE;
}

static void take_turn(void *data)
{
    Debugger *debugger = data;
    Turn *turn = &debugger->turn;
    Journal *journal = debugger->past.journal;
    const JournalAction *next = journal ? journal_peek(journal) : NULL;
    if (next && next->at_us <= debugger_now_us(debugger)) {
        debugger->past.redo(debugger, journal_take(journal)->line);
        run_hold(debugger->run);
        return;
    }
    guint64 hold_at_us = MIN(turn->hold_at_us, next ? next->at_us : RUN_NO_LIMIT);
    turn->going = gdb_run_turn(debugger->run, hold_at_us, turn->fds, turn->fd_count);
}

/* Whether the probe has stopped the guest, which is frozen. */
static gboolean ask_probe(Debugger *debugger, Probe *probe)
{
    Turn *turn = &debugger->turn;
    if (probe && !probe->has_stopped) {
        turn->asked_ns = present_moment(debugger).guest_ns;
        turn->asked_freeze = run_view(debugger->run)->ledger->freeze;
        probe->has_stopped = probe->wants_stop(probe->data);
    }
    return probe && probe->has_stopped;
}

static void pause_turn(Debugger *debugger)
{
    run_hold(debugger->run);
    fiber_pause(debugger->turn.fiber);
}

static void look_at_trap(void *data)
{
    Debugger *debugger = data;
    Turn *turn = &debugger->turn;
    if (fiber_state(turn->fiber) != FIBER_RUNNING || !turn->probe)
        return;
    if (ask_probe(debugger, turn->probe)) {
        pause_turn(debugger);
    } else if (!debugger->past.journal &&
               g_get_monotonic_time() - turn->sampled_at_us > TRAP_SAMPLE_US) {
        /* Only a sample tells the run how far a guest has come that keeps stopping by itself. */
        run_hold(debugger->run);
        turn->sampled_at_us = g_get_monotonic_time();
    }
}

static gboolean has_news_for_probe(const Debugger *debugger)
{
    const Turn *turn = &debugger->turn;
    return turn->probe &&
           (turn->asked_freeze != run_view(debugger->run)->ledger->freeze ||
            (turn->probe->each_beat && turn->asked_ns != present_moment(debugger).guest_ns));
}

/* A step that Ctrl-C broke off would be taken again, and the run would no longer be the same. So
 * the turn is paused for a signal too. */
static guint64 look_before_wait(void *data)
{
    Debugger *debugger = data;
    Turn *turn = &debugger->turn;
    if (fiber_state(turn->fiber) != FIBER_RUNNING)
        return RUN_NO_LIMIT;
    gboolean stops = has_news_for_probe(debugger) && run_freeze(run_view(debugger->run), NULL) &&
                     ask_probe(debugger, turn->probe);
    if (!turn->finishing &&
        (stops || debugger_now_ns(debugger) / 1000 >= turn->hold_at_us ||
         g_poll(&(GPollFD){.fd = debugger->signals->fd, .events = G_IO_IN}, 1, 0) > 0))
        pause_turn(debugger);
    if (turn->finishing || (turn->probe && turn->probe->each_beat))
        return debugger_now_ns(debugger) / 1000 + 1;
    return turn->hold_at_us;
}

static void run_fiber(Debugger *debugger)
{
    machine_leave_signals(debugger->machine, debugger->past.journal && !debugger->turn.finishing);
    fiber_run(debugger->turn.fiber);
    machine_leave_signals(debugger->machine, FALSE);
    compare_with_past(debugger);
}

static gboolean is_paused(const Debugger *debugger)
{
    return fiber_state(debugger->turn.fiber) == FIBER_PAUSED;
}

static void finish_turn(Debugger *debugger)
{
    if (!is_paused(debugger))
        return;
    g_clear_pointer(&debugger->guest, guest_view_free);
    debugger->turn.finishing = TRUE;
    run_fiber(debugger);
    debugger->turn.finishing = FALSE;
}

void motion_begin(Debugger *debugger)
{
    Past *past = &debugger->past;
    debugger->turn = (Turn){.fiber = fiber_new(take_turn, debugger)};
    run_set_observer(debugger->run,
                     (RunObserver){.trapped = look_at_trap,
                                   .waiting = past->journal ? look_before_wait : NULL,
                                   .data = debugger});
    debugger_settle(debugger);
    past->zero_ns = (present_moment(debugger).guest_ns / 1000 - debugger_now_us(debugger)) * 1000;
    compare_with_past(debugger);
}

void motion_end(Debugger *debugger, gboolean break_off)
{
    if (break_off && is_paused(debugger)) {
        machine_set_signal(debugger->machine, SIGINT);
        finish_turn(debugger);
        machine_set_signal(debugger->machine, 0);
    }
    finish_turn(debugger);
    g_clear_pointer(&debugger->turn.fiber, fiber_free);
    run_set_observer(debugger->run, (RunObserver){0});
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
    if (run_view(run)->status->guest_lost)
        return fail_as_over(error);
    g_clear_pointer(&debugger->guest, guest_view_free);
    take_back_from_gdb(debugger);
    /* A paused turn finds the guest as it left it. */
    return is_paused(debugger) || debugger->lent_to_gdb || run_release(run) || fail_as_over(error);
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
    run_fiber(debugger);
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
        if (debugger_take_signal(debugger))
            return runner_fail(error, RUNNER_ERROR_INTERRUPTED, "interrupted");
        if (!debugger_check_same(debugger, error))
            return FALSE;
        if (machine_is_frozen(run_machine(run)) && ask_probe(debugger, probe))
            break;
        if (!going)
            return fail_as_over(error);
        if (run_is_trapped(run))
            break;
    }
    return TRUE;
}

/* An action is done again where a turn holds the guest, so it must begin at such a place. */
static gboolean reach_plain_hold(Debugger *debugger, GError **error)
{
    do {
        finish_turn(debugger);
        if (!debugger_run_to(debugger, debugger_now_ns(debugger) / 1000 + 1, NULL, error))
            return FALSE;
    } while (is_paused(debugger) || run_is_trapped(debugger->run));
    return TRUE;
}

gboolean debugger_begin_action(Debugger *debugger, GError **error)
{
    Past *past = &debugger->past;
    if (past->journal && fiber_state(debugger->turn.fiber) != FIBER_RUNNING) {
        gboolean over = run_view(debugger->run)->status->over;
        if (!over && !reach_plain_hold(debugger, error))
            return FALSE;
        past->action = journal_add(past->journal, past->line, debugger_now_ns(debugger) / 1000,
                                   present_moment(debugger));
        past->action->obstacle = over ? "the run had ended" : NULL;
    }
    finish_turn(debugger);
    return debugger_release(debugger, error);
}

Wake debugger_wait(Debugger *debugger, gint64 timeout_us)
{
    /* A turn that is paused keeps a pointer to them. */
    GPollFD *fds = debugger->waited_for;
    fds[0] = (GPollFD){.fd = STDIN_FILENO, .events = G_IO_IN};
    fds[1] = (GPollFD){.fd = debugger->signals->fd, .events = G_IO_IN};
    if (!debugger->running && debugger->run && machine_options(run_machine(debugger->run))->gdb) {
        g_poll(fds, G_N_ELEMENTS(debugger->waited_for), GDB_LOOK_MS);
        hold(debugger);
    } else if (!debugger->running) {
        g_poll(fds, G_N_ELEMENTS(debugger->waited_for),
               timeout_us < 0 ? -1 : timeout_us / G_TIME_SPAN_MILLISECOND);
    } else if (!turn(debugger, RUN_NO_LIMIT, fds, 1)) {
        debugger_add_news(debugger, RUN_IS_OVER);
        debugger_settle(debugger);
    } else if (run_is_trapped(debugger->run)) {
        debugger_add_news(debugger, "frozen: " AT_SCHEDULER_ERROR);
        debugger->running = FALSE;
    }
    if (debugger_take_signal(debugger))
        return WAKE_INTERRUPT;
    return fds[0].revents ? WAKE_INPUT : WAKE_OTHER;
}
