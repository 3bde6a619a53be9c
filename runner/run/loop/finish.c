/* The end of a run: the last sample, the judgement, and the result. */
#include "runner/run/guest/endings.h"
#include "runner/run/guest/setup.h"
#include "runner/run/output/result.h"
#include "runner/run/private.h"
#include "runner/run/verify/verify.h"

#define NOTEWORTHY_WAIT_SHARE 0.1

void run_conclude(Run *run)
{
    run->over = TRUE;
    if (run->private->sampling) {
        run_hold(run);
        run->private->sampling = FALSE;
        ledger_close_window(run->ledger);
        host_wait_end(&run->private->host_wait, run->machine);
        const char *lateness = schedule_lateness(run->private->schedule);
        run->late_steps = lateness && !run->cut_short;
        if (run->late_steps)
            run_mark_broken(run, "%s", lateness);
        FOR_EACH_MONITOR (run, active, judge)
            active->monitor->judge(run, active->state);
    }
    run_settle_failure(run);
}

static gboolean wind_down(Run *run, GError **error)
{
    if (!machine_resume(run->machine, error) || !agent_ping(run->machine->agent, error))
        return FALSE;
    /* The ping has brought in every ending up to now. */
    endings_judge(run->private->work);
    run_settle_failure(run);
    if (!machine_resume(run->machine, error))
        return FALSE;
    FOR_EACH_MONITOR (run, active, before_stop) {
        if (!active->monitor->before_stop(run, active->state, error))
            return FALSE;
    }
    if (!work_end_all(run->private->work, error))
        return FALSE;
    if (run->options->verify && !run->cut_short && !verify_run(run, error))
        return FALSE;
    FOR_EACH_MONITOR (run, active, stop) {
        if (!active->monitor->stop(run, active->state, error))
            return FALSE;
    }
    return setup_collect(run, error) && machine_poll(run->machine, NULL, 0, 0, error);
}

static void finish_faults(Run *run)
{
    g_autoptr(GError) error = NULL;
    if (run->machine && !machine_finish_faults(run->machine, &error) && !run->guest_lost)
        run_mark_broken(run, "%s", error->message);
}

static void warn_of_host(Run *run)
{
    double share = run->private->host_wait.share;
    if (run->verdict == VERDICT_FAIL && share > NOTEWORTHY_WAIT_SHARE &&
        !machine_panic(run->machine))
        run_warn(run,
                 "the host kept the vCPUs waiting for %.0f%% of the run, which could explain "
                 "a failure; try a quieter host, or --icount",
                 share * 100);
    if (run->ledger->gap_reason)
        run_warn(run, "%s", run->ledger->gap_reason);
}

static void warn_if_nothing_was_judged(Run *run)
{
    if (run->verdict == VERDICT_PASS && run->scenario->expect->len == 0 && !run->options->verify &&
        !run->options->endless && !endings_had_status_to_judge(run->private->work))
        run_warn(run, "there was nothing to judge: the scenario has no expectations, so this pass "
                      "says only that nothing crashed or stalled");
}

static void excuse_emulator_fault(Run *run)
{
    const char *fault =
        run->verdict == VERDICT_FAIL && run->machine ? machine_emulator_fault(run->machine) : NULL;
    if (!fault)
        return;
    run->verdict = VERDICT_BROKEN;
    g_ptr_array_insert(run->reasons, 0, g_strdup(fault));
}

static void warn_of_console_log(Run *run)
{
    g_autoptr(GError) error = NULL;
    if (run->machine && !console_check_log(run->machine->console, &error))
        run_warn(run, "%s", error->message);
}

Verdict run_finish(Run *run)
{
    GError *error = NULL;
    host_wait_end(&run->private->host_wait, run->machine);
    if (run->payload && !run->guest_lost && !wind_down(run, &error))
        run_go_on(run, error);
    finish_faults(run);
    endings_judge_killed(run->private->work);
    run_settle_failure(run);
    excuse_emulator_fault(run);
    warn_of_host(run);
    warn_if_nothing_was_judged(run);
    warn_of_console_log(run);
    ui_clear(run->ui);

    g_autoptr(GError) failure = NULL;
    if (!result_write(run, &failure)) {
        run_abort(run, failure);
        run->verdict = VERDICT_BROKEN;
    }
    return run->verdict;
}
