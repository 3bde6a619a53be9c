/* A run's life. The files in loop/ drive it. */
#include "host/arch/table.h"
#include "host/base/files.h"
#include "host/vm/workspace/home.h"
#include "runner/base/text.h"
#include "runner/machine/accel.h"
#include "runner/run/guest/figures.h"
#include "runner/run/output/folder.h"
#include "runner/run/pace.h"
#include "runner/run/private.h"
#include "runner/run/verify.h"

#include <math.h>

static void close_monitor(void *element)
{
    ActiveMonitor *active = element;
    if (active->monitor->close)
        active->monitor->close(active->state);
}

static Run *run_alloc(const Scenario *scenario, const RunOptions *options, const Kernel *kernel,
                      Ui *ui)
{
    Run *run = g_new(Run, 1);
    *run = (Run){
        .scenario = scenario,
        .options = *options,
        .monitors = g_array_new(FALSE, FALSE, sizeof(ActiveMonitor)),
        .status = {.verdict = VERDICT_PASS,
                   .reasons = g_ptr_array_new_with_free_func((GDestroyNotify)reason_free),
                   .warnings = g_ptr_array_new_with_free_func(g_free)},
        .stage = "check",
        .ledger = ledger_new(),
        .phases = g_array_new(FALSE, FALSE, sizeof(PhaseStart)),
        .speed = 1,
        .started = g_date_time_new_now_utc(),
        .started_us = g_get_monotonic_time(),
        .host_wait = {.waited_us = NAN, .share = NAN, .waited_before_us = -1},
    };
    run->view = (RunView){
        .scenario = scenario,
        .options = &run->options,
        .kernel = kernel,
        .status = &run->status,
        .freeze = &run->freeze,
        .end_us = options->ignore_duration ? RUN_NO_LIMIT : scenario->duration_us,
        .ui = ui,
        .ledger = run->ledger,
    };
    run->inputs = options->machine.seeded ? inputs_new(options->recorded_inputs) : NULL;
    run->workload = workload_new(run);
    run->schedule = schedule_new(run);
    g_array_set_clear_func(run->monitors, close_monitor);
    g_array_append_vals(run->phases, &(PhaseStart){.name = "start"}, 1);
    run->ledger->window_us = scenario->psi_window_us;
    run->ledger->planned_interval_us = pace_interval_us(scenario);
    run->ledger->steering.every_us = options->machine.seeded ? STEER_EVERY_US : 0;
    return run;
}

/* The host answers for a shared folder in its own time. */
static gboolean check_can_be_exact(const Run *run, GError **error)
{
    const Scenario *scenario = run->scenario;
    if (!run->options.machine.seeded)
        return TRUE;
    if (run->options.machine.gdb)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "a run cannot be exact while gdb may change it; with --seed, use the "
                           "debugger's own `watch` and `back`");
    if (scenario->userland)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "%s cannot be exact, because the userland %s is a live share; for "
                           "--seed, use the minimal guest, and `include` what it lacks",
                           scenario->name, scenario->userland);
    return scenario->shares->len == 0 ||
           runner_fail(error, RUNNER_ERROR_USAGE,
                       "%s cannot be exact, because the share %s is live; for --seed, copy it in "
                       "with `include`, and out with `collect`",
                       scenario->name, g_array_index(scenario->shares, ShareSpec, 0).host_path);
}

/* Fails on bad input. A monitor that cannot work with this kernel ends the run instead. */
static gboolean open_monitors(Run *run, const Monitor *const *monitors, GError **error)
{
    run->view.layout = layout_new(run->scenario, run->folder, error);
    if (!run->view.layout || !check_can_be_exact(run, error) || !work_check(run, error))
        return FALSE;
    figures_declare(run->ledger, run->scenario);
    for (const Monitor *const *monitor = monitors; *monitor; monitor++) {
        ActiveMonitor active = {.monitor = *monitor};
        g_autoptr(GError) failure = NULL;
        gboolean opened = (*monitor)->open(&run->view, &active.state, &failure);
        if (active.state)
            g_array_append_val(run->monitors, active);
        if (opened)
            continue;
        /* An earlier monitor's metrics may be missing only because it gave up. */
        if (error_is_usage(failure) && !run->status.over) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
        if (!error_is_usage(failure))
            run_abort(&run->view, failure);
    }
    return TRUE;
}

gboolean run_check(const RunSpec *spec, GError **error)
{
    Ui ui = {.quiet = TRUE};
    g_autoptr(Run) run = run_alloc(spec->scenario, spec->options, NULL, &ui);
    if (!open_monitors(run, spec->monitors, error))
        return FALSE;
    if (!spec->scenario->differs_when_emulated)
        return TRUE;
    g_autoptr(Scenario) emulated =
        scenario_load_emulated(spec->scenario, &spec->options->overrides, error);
    g_autoptr(Run) emulated_run = emulated ? run_alloc(emulated, spec->options, NULL, &ui) : NULL;
    return emulated_run && open_monitors(emulated_run, spec->monitors, error);
}

static char *reproducing_command(const Run *run, const char *const *invocation)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    const char *const *parts[] = {WORDS("coldread"),
                                  invocation ? invocation : WORDS("run", run->scenario->origin),
                                  WORDS("-k", run->view.kernel->spec)};
    for (guint i = 0; i < G_N_ELEMENTS(parts); i++)
        for (const char *const *word = parts[i]; *word; word++)
            g_ptr_array_add(argv, g_strdup(*word));
    run_options_to_argv(&run->options, argv);
    g_ptr_array_add(argv, NULL);
    return text_command_line((const char *const *)argv->pdata);
}

Run *run_new(const RunSpec *spec, Machine *machine, GError **error)
{
    const Scenario *scenario = spec->scenario;
    Scenario *emulated = NULL;
    Accel accel = machine_options(machine)->icount ? ACCEL_TCG : machine_options(machine)->accel;
    if (scenario->differs_when_emulated && accel_choose(arch_default(), &accel, NULL, NULL) &&
        accel == ACCEL_TCG) {
        scenario = emulated = scenario_load_emulated(scenario, &spec->options->overrides, error);
        if (!emulated)
            return NULL;
    }
    g_autoptr(Run) run =
        run_alloc(scenario, spec->options, machine_kernel(machine), machine_ui(machine));
    run->machine = machine;
    run->own_scenario = emulated;
    run->view.reproduce = run->reproduce =
        spec->reproduce ? g_strdup(spec->reproduce) : reproducing_command(run, spec->invocation);
    run->folder = spec->folder ? g_strdup(spec->folder) : home_make_folder("run-XXXXXX", error);
    run->folder_is_temporary = !spec->folder;
    run->view.shown_folder = spec->shown_folder ? spec->shown_folder : spec->folder;
    if (!run->folder || !open_monitors(run, spec->monitors, error))
        return NULL;
    run->view.inventory = run->inventory = folder_prepare(run->folder, scenario, error);
    if (run->inventory)
        run->samples = inventory_create(run->inventory, "samples.jsonl", error);
    return run->samples ? g_steal_pointer(&run) : NULL;
}

void run_free(Run *run)
{
    g_array_unref(run->monitors);
    g_clear_pointer(&run->sampler, sampler_free);
    g_clear_pointer(&run->view.payload, payload_free);
    g_clear_pointer(&run->machine, machine_take_back);
    layout_unref(run->view.layout);
    workload_free(run->workload);
    g_clear_pointer(&run->verification, verification_free);
    g_clear_pointer(&run->controllers, g_hash_table_unref);
    g_clear_pointer(&run->samples, fclose);
    g_clear_pointer(&run->inventory, inventory_close);
    if (run->folder_is_temporary && run->folder)
        files_remove(run->folder);
    if (run->head_start.key)
        g_string_free(run->head_start.key, TRUE);
    g_array_unref(run->phases);
    schedule_free(run->schedule);
    g_date_time_unref(run->started);
    scenario_free(run->own_scenario);

    g_clear_pointer(&run->inputs, inputs_free);
    ledger_free(run->ledger);
    g_ptr_array_unref(run->status.reasons);
    g_ptr_array_unref(run->status.warnings);
    g_free(run->reproduce);
    g_free(run->folder);
    g_free(run);
}

const RunView *run_view(const Run *run)
{
    return &run->view;
}

Machine *run_machine(const Run *run)
{
    return run->machine;
}

void run_set_interactive(Run *run, gboolean interactive)
{
    run->options.interactive = interactive;
}

GArray *run_read_registers(const RunView *view, GError **error)
{
    return vm_read_registers(machine_vm(run_of(view)->machine), error);
}

void *run_monitor_state(const RunView *view, const char *name)
{
    FOR_EACH_MONITOR (run_of(view), active, name) {
        if (g_str_equal(active->monitor->name, name))
            return active->state;
    }
    return NULL;
}
