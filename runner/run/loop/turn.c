/* The middle of a run: waits for the next thing to happen, and deals with it. */
#include "runner/run/guest/endings.h"
#include "runner/run/guest/figures.h"
#include "runner/run/guest/readiness.h"
#include "runner/run/pace.h"
#include "runner/run/private.h"

#define PING_EVERY_US G_USEC_PER_SEC

/* Takes a freeze if one is due by @wanted_us. Sets @wait_us to the host time until the next. */
static gboolean sample_if_due(Run *run, guint64 wanted_us, guint64 hold_at_us, gint64 *wait_us,
                              GError **error)
{
    guint64 due_us = pace_next_freeze_us(run, MIN(wanted_us, hold_at_us));
    *wait_us = pace_wait_us(run, due_us);
    gboolean reached = FALSE;
    if (*wait_us == 0 && !pace_has_reached(run, due_us, &reached, error))
        return FALSE;
    guint64 sample_at_us = pace_next_sample_us(run, MIN(wanted_us, hold_at_us));
    FreezeRequest request = due_us < sample_at_us ? (FreezeRequest){.sample_at_us = sample_at_us}
                                                  : (FreezeRequest){.hold = due_us == hold_at_us};
    request.only_looks = pace_now_us(run) < MIN(wanted_us, pace_next_steering_us(run));
    return !reached || run_sample(run, request, error);
}

/* Returns @wait_us, or less if the observer wants to look sooner. May leave the guest frozen. */
static gint64 tell_observer_of_wait(Run *run, gint64 wait_us)
{
    if (!run->observer.waiting)
        return wait_us;
    guint64 until_us = run->observer.waiting(run->observer.data);
    return MIN(wait_us, pace_wait_us(run, until_us));
}

gint64 run_sample_while_waiting(void *data, GError **error)
{
    Run *run = data;
    Schedule *schedule = run->schedule;
    gint64 wait_us = G_MAXINT64;
    if (!run_attend_trap_while_waiting(run, error))
        return -1;
    if (run->sampling &&
        (!sample_if_due(run, schedule_next_meanwhile_us(schedule), RUN_NO_LIMIT, &wait_us, error) ||
         !schedule_take_meanwhile(schedule, error)))
        return -1;
    return tell_observer_of_wait(run, wait_us);
}

/* Whether the caller would be awake now with any other interval between freezes. Only then may it
 * act on a seeded guest because of the time. */
static gboolean may_act(const Run *run)
{
    return !run->options.machine.seeded ||
           agent_heard_us(run->view.agent) == machine_now_us(run->machine) ||
           (run->sampling && run->ledger->steering.at_us == pace_now_us(run));
}

gboolean run_wait(const RunView *view, gint64 timeout_us, GError **error)
{
    Run *run = run_of(view);
    Machine *machine = run->machine;
    gint64 start_us = machine_now_us(machine), left_us = timeout_us;
    guint64 heard_bytes = agent_heard_bytes(view->agent);
    gboolean held;
    do {
        gint64 wait_us = run_sample_while_waiting(run, error);
        held = vm_is_trapped(machine_vm(machine));
        if (wait_us < 0 || !machine_resume(machine, error) ||
            !machine_wait(machine, NULL, 0, MIN(wait_us, left_us), error))
            return FALSE;
        left_us = timeout_us - (machine_now_us(machine) - start_us);
        /* A seeded run's caller is not to learn of the freezes in between. */
    } while (run->options.machine.seeded && !held && left_us > 0 &&
             agent_heard_bytes(view->agent) == heard_bytes);
    return TRUE;
}

/* A ping disturbs the guest a little. Under icount it goes by guest time, so that a slower host
 * does not send more of them; pace.c pings a guest whose clock stands still. */
static gboolean check_agent_answers(Run *run, GError **error)
{
    Agent *agent = run->view.agent;
    gint64 asked_us = agent_ping_sent_us(agent);
    guint64 now_us = run->ledger->steering.at_us;
    gboolean due = machine_options(run->machine)->icount
                       ? now_us - run->pinged_us > PING_EVERY_US
                       : g_get_monotonic_time() - agent_heard_us(agent) > PING_EVERY_US;
    if (!asked_us && due) {
        agent_ping_start(agent);
        run->pinged_us = now_us;
    }
    if (!asked_us || run->options.interactive)
        return TRUE;
    return machine_check_silence(run->machine, MAX(asked_us, agent_heard_us(agent)), error);
}

static gboolean is_done(const Run *run)
{
    return run->scenario->until_done && run->view.end_us != RUN_NO_LIMIT &&
           run->workload->awaited == 0 && !readiness_holds(run->workload->readiness, NULL) &&
           run->freeze.steps_done >= run->scenario->awaited_steps;
}

static gboolean let_monitors_act(Run *run, GError **error)
{
    FOR_EACH_MONITOR (run, active, act) {
        if (!active->monitor->act(&run->view, active->state, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean turn(Run *run, guint64 hold_at_us, GPollFD *fds, guint fd_count, GError **error)
{
    Schedule *schedule = run->schedule;
    if (!machine_resume(run->machine, error) || !let_monitors_act(run, error) ||
        !schedule_take_due(schedule, error) ||
        (may_act(run) &&
         (!readiness_advance(run->workload->readiness, error) || !check_agent_answers(run, error))))
        return FALSE;
    guint64 end_us = ledger_due_us(run->ledger, run->view.end_us);
    guint64 wanted_us = MIN(schedule_next_us(schedule), end_us);
    guint64 due_us = pace_next_freeze_us(run, MIN(wanted_us, hold_at_us));
    gint64 wait_us = tell_observer_of_wait(run, pace_wait_us(run, due_us));
    if (!machine_resume(run->machine, error) ||
        !machine_wait(run->machine, fds, fd_count, wait_us, error) || !run_attend_trap(run, error))
        return FALSE;
    if (run_is_trapped(run))
        return TRUE;
    if (!figures_read_ended(run->workload, error))
        return FALSE;
    if (is_done(run)) {
        run->status.over = TRUE;
        return run_sample(run, (FreezeRequest){.hold = TRUE}, error);
    }

    /* The last freeze is held, for the conclusion. */
    gboolean steps_remain = schedule_next_us(schedule) != RUN_NO_LIMIT;
    if (!sample_if_due(run, wanted_us, MIN(hold_at_us, steps_remain ? RUN_NO_LIMIT : end_us),
                       &wait_us, error))
        return FALSE;
    if (wait_us == 0)
        ui_tick(run->view.ui, "Running %s: %.1f s of %s%.1f s, %u freezes", run->scenario->name,
                (double)ledger_scenario_us(run->ledger) / 1e6,
                run->scenario->until_done ? "at most " : "",
                (double)run->scenario->duration_us / 1e6, run->sampler->count);
    if (machine_is_frozen(run->machine) && !steps_remain &&
        ledger_schedule_us(run->ledger) >= run->view.end_us) {
        run->status.over = TRUE;
        if (run->scenario->until_done)
            endings_time_out(run->workload);
    }
    return TRUE;
}

gboolean run_turn(Run *run, guint64 hold_at_us, GPollFD *fds, guint fd_count)
{
    GError *error = NULL;
    for (guint i = 0; i < fd_count; i++)
        fds[i].revents = 0;
    if (run->status.over || turn(run, hold_at_us, fds, fd_count, &error))
        return !run->status.over;
    gboolean broken_off =
        run_is_trapped(run) && g_error_matches(error, RUNNER_ERROR, RUNNER_ERROR_INTERRUPTED);
    if (broken_off || (run->options.interactive && machine_signal(run->machine) == SIGINT)) {
        g_error_free(error);
        return !broken_off || !run->status.over;
    }
    return run_go_on(run, error);
}

gboolean run_hold(Run *run)
{
    GError *error = NULL;
    if (!run->view.target)
        return FALSE;
    gboolean sampled =
        machine_is_frozen(run->machine) && run->held_freeze == machine_freeze_number(run->machine);
    gboolean held =
        run->sampling
            ? sampled ||
                  run_sample(run, (FreezeRequest){.hold = TRUE, .only_looks = !run->status.over},
                             &error)
            : machine_freeze(run->machine, &error);
    /* A run that has been cut short has its reason already. */
    if (!held && run->status.cut_short)
        g_clear_error(&error);
    run_go_on(run, error);
    return machine_is_frozen(run->machine);
}

gboolean run_release(Run *run)
{
    GError *error = NULL;
    return machine_resume(run->machine, &error) || run_go_on(run, error);
}
