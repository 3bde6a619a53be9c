/* Moves a run from its boot to its verdict. */
#include "runner/run/guest/setup.h"
#include "runner/run/guest/steps.h"
#include "runner/run/guest/verify.h"
#include "runner/run/output/result.h"
#include "runner/run/pace.h"
#include "runner/run/private.h"

#define PING_EVERY_US G_USEC_PER_SEC
#define MAX_TURN_FDS 8
#define NOTEWORTHY_WAIT_SHARE 0.1

static void hear_console(const char *line, void *data)
{
    Run *run = data;
    FOR_EACH_PART (run, active, console_line)
        active->part->console_line(run, active->state, line);
}

/* Takes a freeze if one is due by @wanted_us. Sets @wait_us to the host time until the next. */
static gboolean sample_if_due(Run *run, guint64 wanted_us, guint64 hold_at_us, gint64 *wait_us,
                              GError **error)
{
    guint64 due_us = pace_next_freeze_us(run, MIN(wanted_us, hold_at_us));
    *wait_us = pace_wait_us(run, due_us);
    gboolean reached = FALSE;
    return *wait_us > 0 || (pace_has_reached(run, due_us, &reached, error) &&
                            (!reached || run_sample(run, due_us == hold_at_us, error)));
}

/* Keeps the freezes coming while the agent is being waited for. */
static gint64 sample_while_waiting(void *data, GError **error)
{
    Run *run = data;
    gint64 wait_us = G_MAXINT64;
    if (run->private->sampling && !sample_if_due(run, RUN_NO_LIMIT, RUN_NO_LIMIT, &wait_us, error))
        return -1;
    return wait_us;
}

static gboolean boot(Run *run, GError **error)
{
    g_autofree char *console = g_build_filename(run->folder, "console.log", NULL);
    run->session = session_new(run->kernel, &run->options->session, console, run->ui, error);
    if (!run->session)
        return FALSE;
    console_listen(run->session->console, hear_console, run);
    g_autofree char *kernel_args = setup_kernel_args(run);
    if (!session_boot(run->session, &run->scenario->machine, kernel_args, error) ||
        !session_open_target(run->session, error))
        return FALSE;
    run->session->idle = sample_while_waiting;
    run->session->idle_data = run;
    run->payload = payload_new(run->session->agent);
    run->private->sampler = sampler_new(run->session->target, run->scenario->root, error);
    if (!run->private->sampler)
        return FALSE;
    run->tree = run->private->sampler->tree;
    sampler_declare_absent(run->private->sampler, run->ledger);
    return TRUE;
}

static gboolean prepare_parts(Run *run, GError **error)
{
    FOR_EACH_PART (run, active, prepare) {
        if (!active->part->prepare(run, active->state, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean begin(Run *run, GError **error)
{
    struct RunPrivate *private = run->private;
    if (!work_hold_initial(private->work, error) || !run_sample(run, FALSE, error))
        return FALSE;
    private->sampling = TRUE;
    private->vcpu_wait_us = vm_vcpu_wait_us(run->session->vm);
    private->vcpu_wait_span_us = g_get_monotonic_time() - run->session->frozen_total_us;
    ui_progress(run->ui, "Running %s", run->scenario->name);
    return agent_release(run->session->agent, error);
}

/* Ends the run because of @error, if there is one. Returns whether there was none. */
static gboolean go_on(Run *run, GError *error)
{
    if (!error)
        return TRUE;
    run_abort(run, error);
    g_error_free(error);
    return FALSE;
}

gboolean run_start(Run *run)
{
    GError *error = NULL;
    if (!run->over && boot(run, &error) && setup_guest(run, &error) && prepare_parts(run, &error) &&
        !run->over && begin(run, &error))
        return !run->over;
    go_on(run, error);
    return FALSE;
}

static gboolean wait_for_news(Run *run, gint64 timeout_us, GPollFD *fds, guint fd_count,
                              GError **error)
{
    g_assert(fd_count < MAX_TURN_FDS);
    Agent *agent = run->session->agent;
    GPollFD all[MAX_TURN_FDS] = {{agent_fd(agent), agent_events(agent)}};
    for (guint i = 0; i < fd_count; i++)
        all[i + 1] = fds[i];
    gboolean healthy = session_poll(run->session, all, fd_count + 1, timeout_us, error);
    for (guint i = 0; i < fd_count; i++)
        fds[i].revents = all[i + 1].revents;
    return healthy && agent_pump(agent, error);
}

gboolean run_wait(Run *run, gint64 timeout_us, GError **error)
{
    gint64 wait_us = sample_while_waiting(run, error);
    return wait_us >= 0 && session_resume(run->session, error) &&
           wait_for_news(run, MIN(wait_us, timeout_us), NULL, 0, error);
}

static gboolean check_pulse(Run *run, GError **error)
{
    Agent *agent = run->session->agent;
    gint64 asked_us = agent_ping_sent_us(agent);
    if (!asked_us && g_get_monotonic_time() - agent_heard_us(agent) > PING_EVERY_US)
        agent_ping_start(agent);
    if (!asked_us || run->options->interactive)
        return TRUE;
    return session_check_silence(run->session, MAX(asked_us, agent_heard_us(agent)), error);
}

static gboolean is_held(const Run *run)
{
    return run->session->frozen;
}

static gboolean turn(Run *run, guint64 hold_at_us, GPollFD *fds, guint fd_count, GError **error)
{
    if (!session_resume(run->session, error) || !steps_take_due(run, error))
        return FALSE;
    guint64 end_us = run->options->endless ? RUN_NO_LIMIT : run->scenario->duration_us;
    guint64 wanted_us = MIN(steps_next_us(run), end_us);
    guint64 due_us = pace_next_freeze_us(run, MIN(wanted_us, hold_at_us));
    if (!wait_for_news(run, pace_wait_us(run, due_us), fds, fd_count, error) ||
        !check_pulse(run, error))
        return FALSE;

    /* The last freeze is held, for the conclusion. */
    gint64 wait_us;
    gboolean steps_remain = steps_next_us(run) != RUN_NO_LIMIT;
    if (!sample_if_due(run, wanted_us, MIN(hold_at_us, steps_remain ? RUN_NO_LIMIT : end_us),
                       &wait_us, error))
        return FALSE;
    if (wait_us == 0)
        ui_tick(run->ui, "Running %s: %.1f s of %.1f s, %u freezes", run->scenario->name,
                (double)run->ledger->now_us / 1e6, (double)run->scenario->duration_us / 1e6,
                run->private->sampler->count);
    run->over |= is_held(run) && !steps_remain && run->ledger->now_us >= end_us;
    return TRUE;
}

gboolean run_turn(Run *run, guint64 hold_at_us, GPollFD *fds, guint fd_count)
{
    GError *error = NULL;
    for (guint i = 0; i < fd_count; i++)
        fds[i].revents = 0;
    if (run->over || turn(run, hold_at_us, fds, fd_count, &error))
        return !run->over;
    if (run->options->interactive && run->session->signal == SIGINT) {
        g_error_free(error);
        return TRUE;
    }
    return go_on(run, error);
}

gboolean run_hold(Run *run)
{
    GError *error = NULL;
    if (!run->session || !run->session->target)
        return FALSE;
    gboolean sampled =
        run->session->frozen && run->private->held_at_us == run->session->frozen_at_us;
    if (run->private->sampling && !sampled && !run_sample(run, TRUE, &error) && run->cut_short)
        g_clear_error(&error);
    if (!run->private->sampling && !session_freeze(run->session, &error) && run->cut_short)
        g_clear_error(&error);
    go_on(run, error);
    return run->session->frozen;
}

gboolean run_release(Run *run)
{
    GError *error = NULL;
    return session_resume(run->session, &error) || go_on(run, error);
}

static void measure_host_wait(Run *run)
{
    struct RunPrivate *private = run->private;
    gint64 total_us = run->session->ended ? -1 : vm_vcpu_wait_us(run->session->vm);
    private->vcpu_wait_us =
        total_us < 0 || private->vcpu_wait_us < 0 ? -1 : total_us - private->vcpu_wait_us;
    private->vcpu_wait_span_us =
        run->session->frozen_at_us - run->session->frozen_total_us - private->vcpu_wait_span_us;
}

void run_conclude(Run *run)
{
    run->over = TRUE;
    if (run->private->sampling) {
        run_hold(run);
        run->private->sampling = FALSE;
        measure_host_wait(run);
        console_follow(run->session->console, vm_console_fd(run->session->vm));
        FOR_EACH_PART (run, active, judge)
            active->part->judge(run, active->state);
    }
    run_settle_failure(run);
}

static gboolean wind_down(Run *run, GError **error)
{
    if (!session_resume(run->session, error) || !agent_ping(run->session->agent, error))
        return FALSE;
    FOR_EACH_PART (run, active, before_stop) {
        if (!active->part->before_stop(run, active->state, error))
            return FALSE;
    }
    if (!work_end_all(run->private->work, error))
        return FALSE;
    if (run->options->verify && !run->cut_short && !verify_run(run, error))
        return FALSE;
    FOR_EACH_PART (run, active, stop) {
        if (!active->part->stop(run, active->state, error))
            return FALSE;
    }
    return setup_collect(run, error) && session_poll(run->session, NULL, 0, 0, error);
}

static void warn_of_host(Run *run)
{
    const struct RunPrivate *private = run->private;
    double share = (double)private->vcpu_wait_us / (double)MAX(private->vcpu_wait_span_us, 1);
    if (run->verdict == VERDICT_FAIL && share > NOTEWORTHY_WAIT_SHARE && !run->guest_lost)
        run_warn(run,
                 "the host kept the vCPUs waiting for %.0f%% of the run, which could explain "
                 "a failure; try a quieter host, or --icount",
                 MIN(share, 1) * 100);
    if (run->ledger->machine->psi && run->ledger->machine->psi->has_gap)
        run_warn(run, "the runner was held up for over 4 s between two freezes, so the stall in "
                      "that gap is missing");
}

Verdict run_finish(Run *run)
{
    GError *error = NULL;
    if (run->payload && !run->guest_lost && !wind_down(run, &error))
        go_on(run, error);
    run_settle_failure(run);
    warn_of_host(run);
    ui_clear(run->ui);

    g_autoptr(GError) failure = NULL;
    if (!result_write(run, &failure)) {
        run_abort(run, failure);
        run->verdict = VERDICT_BROKEN;
    }
    return run->verdict;
}
