/* The end of a run: the last sample, the judgement, and the result. */
#include "runner/run/guest/endings.h"
#include "runner/run/guest/setup.h"
#include "runner/run/output/result.h"
#include "runner/run/private.h"
#include "runner/run/verify/verify.h"

#define NOTEWORTHY_WAIT_SHARE 0.1

void run_conclude(Run *run)
{
    run->status.over = TRUE;
    run->stage = "finish";
    if (run->sampling) {
        run_hold(run);
        run->sampling = FALSE;
        ledger_close_window(run->ledger);
        host_wait_end(&run->host_wait, run->machine);
        const Reason *lateness = schedule_lateness(run->schedule);
        run->status.late_steps = lateness && !run->status.cut_short;
        if (run->status.late_steps)
            run_give_reason(&run->view, lateness->code, lateness->subject, "%s", lateness->text);
        FOR_EACH_MONITOR (run, active, judge)
            active->monitor->judge(&run->view, active->state);
    }
    run_settle_failure(run);
}

static gboolean wind_down(Run *run, GError **error)
{
    if (!machine_resume(run->machine, error) || !agent_ping(run->view.agent, error))
        return FALSE;
    /* The ping has brought in every ending up to now. */
    endings_judge(run->workload);
    run_settle_failure(run);
    if (!machine_resume(run->machine, error))
        return FALSE;
    FOR_EACH_MONITOR (run, active, before_stop) {
        if (!active->monitor->before_stop(&run->view, active->state, error))
            return FALSE;
    }
    if (!work_end_all(run->workload, error))
        return FALSE;
    if (run->options.verify && !run->status.cut_short && !verify_run(run, error))
        return FALSE;
    FOR_EACH_MONITOR (run, active, stop) {
        if (!active->monitor->stop(&run->view, active->state, error))
            return FALSE;
    }
    return setup_collect(run, error) && machine_poll(run->machine, NULL, 0, 0, error);
}

static void finish_faults(Run *run)
{
    g_autoptr(GError) error = NULL;
    if (!machine_finish_faults(run->machine, &error) && !run->status.guest_lost)
        run_add_reason(&run->view, reason_from_error(error, "kernel-log"));
}

static void warn_of_host(Run *run)
{
    double share = run->host_wait.share;
    if (run->status.verdict == VERDICT_FAIL && share > NOTEWORTHY_WAIT_SHARE &&
        !machine_panic(run->machine))
        run_warn(&run->view,
                 "the host kept the vCPUs waiting for %.0f%% of the run, which could explain "
                 "a failure; try a quieter host, or --icount",
                 share * 100);
    if (run->ledger->gap_reason)
        run_warn(&run->view, "%s", run->ledger->gap_reason);
}

static void warn_if_nothing_was_judged(Run *run)
{
    if (run->status.verdict == VERDICT_PASS && run->scenario->expect->len == 0 &&
        !run->options.verify && !run->options.needs_no_checks &&
        !endings_had_status_to_judge(run->workload))
        run_warn(&run->view,
                 "there was nothing to judge: the scenario has no expectations, so this pass "
                 "says only that nothing crashed or stalled");
}

static void excuse_emulator_fault(Run *run)
{
    const char *fault =
        run->status.verdict == VERDICT_FAIL ? machine_emulator_fault(run->machine) : NULL;
    if (!fault)
        return;
    run->status.verdict = VERDICT_BROKEN;
    g_ptr_array_insert(run->status.reasons, 0,
                       reason_new(REASON_EMULATOR_FAULT, "cpu-flags", g_strdup(fault)));
}

static void warn_of_console_log(Run *run)
{
    g_autoptr(GError) error = NULL;
    if (!machine_check_console_log(run->machine, &error))
        run_warn(&run->view, "%s", error->message);
}

Verdict run_finish(Run *run)
{
    GError *error = NULL;
    host_wait_end(&run->host_wait, run->machine);
    if (run->view.payload && !run->status.guest_lost && !wind_down(run, &error))
        run_go_on(run, error);
    finish_faults(run);
    endings_judge_killed(run->workload);
    run_settle_failure(run);
    excuse_emulator_fault(run);
    warn_of_host(run);
    warn_if_nothing_was_judged(run);
    warn_of_console_log(run);
    ui_clear(run->view.ui);

    g_autoptr(GError) failure = NULL;
    if (!result_write(run, &failure)) {
        run_abort(&run->view, failure);
        run->status.verdict = VERDICT_BROKEN;
    }
    return run->status.verdict;
}
