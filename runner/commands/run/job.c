#include "runner/commands/run/job.h"

#include "runner/commands/debug/debug.h"
#include "runner/monitors/table.h"
#include "runner/run/run.h"

static gboolean emulator_is_at_fault(const Run *run)
{
    return !machine_signal(run_machine(run)) && machine_emulator_fault(run_machine(run));
}

static gboolean deserves_prompt(const Run *run)
{
    return run_view(run)->status->verdict == VERDICT_FAIL && !emulator_is_at_fault(run);
}

/* Takes @run to its conclusion. The debugger may replace it. */
static gboolean drive(Run **run, const RunSpec *spec, GError **error)
{
    gboolean wants_prompt = spec->options->hold_on_failure;
    for (gboolean going = run_start(*run); going; going = run_turn(*run, RUN_NO_LIMIT, NULL, 0)) {
        if (wants_prompt && deserves_prompt(*run) && machine_is_frozen(run_machine(*run))) {
            if (!debug_at_failure(run, spec, error))
                return FALSE;
            wants_prompt = FALSE;
        }
    }
    run_conclude(*run);
    return !wants_prompt || !deserves_prompt(*run) || debug_at_failure(run, spec, error);
}

/* Sets @code, unless the emulator has spoilt a first attempt. */
static gboolean attempt(const RunRequest *request, const RunSpec *spec, Machine *machine,
                        gboolean is_second, int *code)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Run) run = run_new(spec, machine, &error);
    if (!run) {
        *code = error_report(error);
        return TRUE;
    }
    if (is_second)
        run_warn(run_view(run),
                 "this is a second attempt: in the first, QEMU corrupted the CPU's flags, as "
                 "it rarely does before version 8");
    if (!drive(&run, spec, &error)) {
        *code = error_report(error);
        return TRUE;
    }
    Verdict verdict = run_finish(run);
    if (verdict == VERDICT_BROKEN && emulator_is_at_fault(run) && !is_second) {
        ui_note(machine_ui(machine),
                "QEMU corrupted the CPU's flags, which says nothing of the kernel; "
                "running %s once more",
                spec->scenario->name);
        return FALSE;
    }
    if (!request->hide_pressure)
        run_print_table(run, stdout);
    run_print_verdict(run, stdout);
    fflush(stdout);
    *code = verdict_exit_code(verdict);
    return TRUE;
}

int run_request_job(const RunRequest *request, guint job, PoolJob *worker, int *signal)
{
    guint k = job / request->scenarios->len, s = job % request->scenarios->len;
    g_autofree char *prefix = g_strdup_printf("[%s/%s] ", (char *)request->kernel_names->pdata[k],
                                              (char *)request->scenario_names->pdata[s]);
    Ui ui = {.quiet = request->options.quiet,
             .prefix = request->parallel > 1 && request->folders->len > 1 ? prefix : NULL};
    RunSpec spec = {.scenario = request->scenarios->pdata[s],
                    .options = &request->options,
                    .monitors = all_monitors,
                    .folder = request->folders->pdata[job],
                    .invocation = request->invocations->pdata[s]};
    const Kernel *kernel = request->kernels->pdata[k];
    MachineOptions options = request->options.machine;
    options.reused = worker->may_recur;
    Machine *machine = worker->kept ? worker->kept : machine_new(kernel, &options, &ui);

    int code = 0;
    gboolean is_second = FALSE;
    for (gboolean done = FALSE; !done; is_second = TRUE) {
        machine_assign(machine, kernel, &options, &ui);
        done = attempt(request, &spec, machine, is_second, &code);
    }
    *signal = machine_signal(machine);
    worker->may_recur &= machine_can_boot_again(machine);
    worker->kept = worker->may_recur && !*signal ? machine : NULL;
    if (worker->kept)
        machine_retire(machine);
    else
        machine_free(machine);
    return code;
}
