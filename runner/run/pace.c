#include "runner/run/pace.h"

#include "runner/run/private.h"

/* Between our resume's return and our next suspend's start the guest has certainly run. That keeps
 * time while every CPU idles and no kernel clock moves. The margin is for the clocks' rates. */
#define SURE_SHARE 0.9995

/* Half the time that PSI's buckets take to wrap. */
#define LONGEST_INTERVAL_US (2 * G_USEC_PER_SEC)

#define SHORTEST_LOOK_US 1000
#define LONGEST_LOOK_US 200000

/* Where the guest's speed varies, each look goes only part of the way, and judges by the fastest
 * that the guest has lately been. Otherwise a host that fell quiet would carry it past its mark. */
#define LOOK_SHARE 0.5
#define SPEED_MEMORY 0.9
#define SLOWEST_SPEED 0.05

/* Under icount guest time is work done, and gdb can stop the guest without our knowing. */
static gboolean follows_host_clock(const Run *run)
{
    return !run->options.machine.icount && !run->options.machine.seeded &&
           !run->options.machine.gdb;
}

/* We know its time exactly, but the clock in its memory is only as late as its last update. */
static gboolean is_seeded(const Run *run)
{
    return run->options.machine.seeded;
}

guint64 pace_reached_us(const Run *run)
{
    if (is_seeded(run))
        return run->ledger->freeze ? machine_now_us(run->machine) - run->baseline_us : 0;
    return (run->reached_ns - run->freeze.baseline_ns) / 1000;
}

/* Adds the time that the guest has surely run to the run's reached_ns. */
gboolean run_freeze(const RunView *view, GError **error)
{
    Run *run = run_of(view);
    Machine *machine = run->machine;
    if (machine_is_frozen(machine))
        return TRUE;
    if (!machine_freeze(machine, error))
        return FALSE;
    /* Nothing tells how long ago a trapped guest stopped. */
    if (follows_host_clock(run) && run->ledger->freeze > 0 && !vm_is_trapped(machine_vm(machine)))
        run->reached_ns +=
            (guint64)((double)(machine_frozen_at_us(machine) - machine_resumed_at_us(machine)) *
                      1000 * SURE_SHARE);
    if (is_seeded(run))
        run->reached_ns =
            MAX(run->reached_ns, run->freeze.baseline_ns + pace_reached_us(run) * 1000);
    return TRUE;
}

gboolean run_resume(const RunView *view, GError **error)
{
    return machine_resume(run_of(view)->machine, error);
}

/* Host time since the latest resume; 0 while the guest is frozen. */
static gint64 running_us(const Machine *machine)
{
    return machine_is_frozen(machine) ? 0 : g_get_monotonic_time() - machine_resumed_at_us(machine);
}

guint64 pace_now_us(const Run *run)
{
    return pace_reached_us(run) + (follows_host_clock(run) ? running_us(run->machine) : 0);
}

gint64 pace_wait_us(const Run *run, guint64 guest_us)
{
    if (guest_us <= pace_reached_us(run))
        return 0;
    if (is_seeded(run))
        return (gint64)MIN(guest_us - pace_reached_us(run), G_MAXINT32);
    double ahead_us = (double)(guest_us - pace_reached_us(run));
    double host_us = ahead_us / SURE_SHARE + 2;
    if (!follows_host_clock(run))
        host_us = CLAMP(LOOK_SHARE * ahead_us / MAX(run->speed, SLOWEST_SPEED), SHORTEST_LOOK_US,
                        LONGEST_LOOK_US);
    return MAX((gint64)host_us - running_us(run->machine), 0);
}

guint64 pace_interval_us(const Scenario *scenario)
{
    return MIN(MIN(scenario->freeze_every_us, scenario->psi_window_us), LONGEST_INTERVAL_US);
}

guint64 pace_next_sample_us(const Run *run, guint64 wanted_us)
{
    /* A sample that came late, or one for a step, is not followed at once by another. */
    return MIN(ledger_next_multiple_us(run->sampled_us, run->scenario->freeze_every_us), wanted_us);
}

guint64 pace_next_freeze_us(const Run *run, guint64 wanted_us)
{
    const Ledger *ledger = run->ledger;
    return MIN(MIN(ledger->window_end_us, ledger->now_us + LONGEST_INTERVAL_US),
               MIN(pace_next_sample_us(run, wanted_us), pace_next_steering_us(run)));
}

guint64 pace_next_steering_us(const Run *run)
{
    const Steering *steering = &run->ledger->steering;
    return steering->every_us ? ledger_next_multiple_us(steering->at_us, steering->every_us)
                              : RUN_NO_LIMIT;
}

gboolean pace_has_reached(Run *run, guint64 guest_us, gboolean *reached, GError **error)
{
    *reached = follows_host_clock(run) || guest_us <= pace_reached_us(run);
    if (*reached || is_seeded(run))
        return TRUE;
    guint64 clock_ns;
    if (!run_freeze(&run->view, error) || !guest_clock_read(&run->sampler->clock, &clock_ns, error))
        return FALSE;
    clock_ns = MAX(clock_ns, run->reached_ns);
    gint64 ran_us =
        MAX(machine_frozen_at_us(run->machine) - machine_resumed_at_us(run->machine), 1);
    double speed = (double)(clock_ns - run->reached_ns) / 1000 / (double)ran_us;
    run->speed = MAX(speed, run->speed * SPEED_MEMORY);
    run->reached_ns = clock_ns;
    *reached = guest_us <= pace_reached_us(run);
    if (*reached)
        return TRUE;
    /* An idle guest's clocks stand still until something wakes it. */
    if (speed == 0)
        agent_ping_start(run->view.agent);
    return machine_resume(run->machine, error);
}

gboolean run_note_time(const RunView *view, GError **error)
{
    gboolean reached;
    return view->ledger->freeze == 0 ||
           pace_has_reached(run_of(view), G_MAXUINT64, &reached, error);
}
