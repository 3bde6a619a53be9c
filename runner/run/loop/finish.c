/* The end of a run: the last sample, the judgement, and the result. */
#include "runner/run/guest/endings.h"
#include "runner/run/guest/figures.h"
#include "runner/run/guest/tests.h"
#include "runner/run/output/result.h"
#include "runner/run/private.h"
#include "runner/run/verify.h"

#include <math.h>

#define NOTEWORTHY_WAIT_SHARE 0.1

/* Does nothing if the stretch has not begun, or has ended. */
static void host_wait_end(HostWait *wait, const Machine *machine)
{
    if (wait->waited_before_us < 0 || !isnan(wait->share) || machine_has_ended(machine))
        return;
    gint64 waited_us = vm_vcpu_wait_us(machine_vm(machine));
    if (waited_us < 0)
        return;
    wait->waited_us = (double)(waited_us - wait->waited_before_us);
    gint64 span_us = MAX(machine_running_clock_us(machine) - wait->ran_before_us, 1);
    wait->share = MIN(wait->waited_us / (double)span_us, 1);
}

static void note_exact_end(Run *run)
{
    Vm *vm = machine_vm(run->machine);
    if (!vm || !machine_fingerprint(run->machine, &run->exact_end.moment))
        return;
    g_autoptr(GError) error = NULL;
    if (!machine_has_ended(run->machine) && !vm_digest_ram(vm, &run->exact_end.memory, &error))
        run_warn(&run->view, "%s", error->message);
}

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
    note_exact_end(run);
}

static gboolean collect_files(Run *run, GError **error)
{
    g_autofree char *folder = inventory_draft(run->inventory, "collected");
    CollectBudget budget = COLLECT_BUDGET_DEFAULT;
    for (const char *const *pattern = run->scenario->collect; *pattern; pattern++) {
        g_autoptr(GError) failure = NULL;
        if (payload_collect(run->view.agent, *pattern, folder, &budget, &failure))
            continue;
        if (!g_error_matches(failure, AGENT_ERROR, AGENT_ERROR_REFUSED)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
        run_warn(&run->view, "collect: %s", failure->message);
    }
    return !g_file_test(folder, G_FILE_TEST_EXISTS) ||
           inventory_publish(run->inventory, "collected", error);
}

static gboolean wind_down(Run *run, GError **error)
{
    if (!machine_resume(run->machine, error) || !agent_ping(run->view.agent, error))
        return FALSE;
    /* The ping has brought in every ending up to now. */
    endings_judge(run->workload);
    run_settle_failure(run);
    if (!machine_resume(run->machine, error) || !work_end_deadline(run->workload, error))
        return FALSE;
    FOR_EACH_MONITOR (run, active, before_stop) {
        if (!active->monitor->before_stop(&run->view, active->state, error))
            return FALSE;
    }
    if (!work_end_all(run->workload, error) || !figures_read_ended(run->workload, error))
        return FALSE;
    figures_record(run->workload);
    if (run->options.verify && !run->status.cut_short && !verify_run(run, error))
        return FALSE;
    FOR_EACH_MONITOR (run, active, stop) {
        if (!active->monitor->stop(&run->view, active->state, error))
            return FALSE;
    }
    return collect_files(run, error) && machine_poll(run->machine, NULL, 0, 0, error);
}

static gboolean could_fail_by_timing(const Run *run)
{
    for (guint i = 0; i < run->status.reasons->len; i++) {
        const Reason *reason = run->status.reasons->pdata[i];
        if (reason_code_verdict(reason->code) == VERDICT_FAIL && !reason->ignores_timing)
            return TRUE;
    }
    return FALSE;
}

static void add_last_warnings(Run *run)
{
    double share = run->host_wait.share;
    if (run->status.verdict == VERDICT_FAIL && share > NOTEWORTHY_WAIT_SHARE &&
        !run->options.machine.seeded && could_fail_by_timing(run) && !machine_panic(run->machine))
        run_warn(&run->view,
                 "the host kept the vCPUs waiting for %.0f%% of the run, which could explain "
                 "a failure; try a quieter host, or --icount",
                 share * 100);
    if (run->ledger->gap_reason)
        run_warn(&run->view, "%s", run->ledger->gap_reason);
    if (run->status.verdict == VERDICT_PASS && run->scenario->expect->len == 0 &&
        !run->options.verify && !run->options.needs_no_checks &&
        !endings_had_status_to_judge(run->workload))
        run_warn(&run->view,
                 "there was nothing to judge: the scenario has no expectations, so this pass "
                 "says only that nothing crashed or stalled");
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
    g_autoptr(GError) unread = NULL;
    if (!machine_finish_faults(run->machine, &unread) && !run->status.guest_lost)
        run_add_reason(&run->view, reason_from_error(unread, "kernel-log"));
    endings_judge_killed(run->workload);
    if (run->status.guest_lost && run->status.verdict == VERDICT_FAIL)
        endings_blame_running(run->workload);
    figures_record(run->workload);
    tests_conclude_all(run->workload);
    run_settle_failure(run);

    const char *emulator_fault =
        run->status.verdict == VERDICT_FAIL ? machine_emulator_fault(run->machine) : NULL;
    if (emulator_fault) {
        run->status.verdict = VERDICT_BROKEN;
        g_ptr_array_insert(
            run->status.reasons, 0,
            reason_new(REASON_EMULATOR_FAULT, "cpu-flags", g_strdup(emulator_fault)));
    }
    add_last_warnings(run);
    ui_clear(run->view.ui);

    g_autoptr(GError) failure = NULL;
    if ((run->inputs && !replay_write(run, &failure)) || !result_write(run, &failure)) {
        run_abort(&run->view, failure);
        run->status.verdict = VERDICT_BROKEN;
    }
    return run->status.verdict;
}
