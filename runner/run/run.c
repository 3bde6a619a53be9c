/* A run's life and its verdict. The files in loop/ drive it. */
#include "host/arch/table.h"
#include "host/base/files.h"
#include "host/vm/workspace/home.h"
#include "runner/base/text.h"
#include "runner/machine/accel.h"
#include "runner/run/output/folder.h"
#include "runner/run/pace.h"
#include "runner/run/private.h"
#include "runner/run/verify/verify.h"

#define MAX_REASONS 200

extern const Monitor *const all_monitors[];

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
    *run = (Run){scenario,
                 options,
                 kernel,
                 ui,
                 .ledger = ledger_new(),
                 .verdict = VERDICT_PASS,
                 .reasons = g_ptr_array_new_with_free_func(g_free),
                 .warnings = g_ptr_array_new_with_free_func(g_free),
                 .private = g_new(struct RunPrivate, 1)};
    *run->private = (struct RunPrivate){
        .monitors = g_array_new(FALSE, FALSE, sizeof(ActiveMonitor)),
        .work = work_book_new(run),
        .phases = g_array_new(FALSE, FALSE, sizeof(PhaseStart)),
        .schedule = schedule_new(run),
        .speed = 1,
        .started = g_date_time_new_now_utc(),
        .started_us = g_get_monotonic_time(),
        .host_wait = HOST_WAIT_UNKNOWN,
    };
    g_array_set_clear_func(run->private->monitors, close_monitor);
    g_array_append_vals(run->private->phases, &(PhaseStart){0, "start"}, 1);
    run->ledger->window_us = scenario->psi_window_us;
    run->ledger->planned_interval_us = pace_interval_us(scenario);
    return run;
}

/* Fails on bad input. A monitor that cannot work with this kernel ends the run instead. */
static gboolean open_monitors(Run *run, GError **error)
{
    if (!work_check(run, error))
        return FALSE;
    for (const Monitor *const *monitor = all_monitors; *monitor; monitor++) {
        ActiveMonitor active = {*monitor};
        g_autoptr(GError) failure = NULL;
        gboolean opened = (*monitor)->open(run, &active.state, &failure);
        if (active.state)
            g_array_append_val(run->private->monitors, active);
        if (opened)
            continue;
        /* An earlier monitor's metrics may be missing only because it gave up. */
        if (error_is_usage(failure) && !run->over) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
        if (!error_is_usage(failure))
            run_abort(run, failure);
    }
    return TRUE;
}

gboolean run_check(const Scenario *scenario, const RunOptions *options, GError **error)
{
    Ui ui = {.quiet = TRUE};
    g_autoptr(Run) run = run_alloc(scenario, options, NULL, &ui);
    if (!open_monitors(run, error))
        return FALSE;
    if (!scenario->differs_when_emulated)
        return TRUE;
    g_autoptr(Scenario) emulated = scenario_load_emulated(scenario, &options->overrides, error);
    g_autoptr(Run) emulated_run = emulated ? run_alloc(emulated, options, NULL, &ui) : NULL;
    return emulated_run && open_monitors(emulated_run, error);
}

static gboolean will_be_emulated(const MachineOptions *options)
{
    Accel accel = options->accel;
    return options->icount ||
           (accel_choose(arch_default(), &accel, NULL, NULL) && accel == ACCEL_TCG);
}

static char *reproducing_command(const Run *run)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    const char *words[] = {"coldread", "run", run->scenario->origin, "-k", run->kernel->spec};
    for (guint i = 0; i < G_N_ELEMENTS(words); i++)
        g_ptr_array_add(argv, g_strdup(words[i]));
    run_options_to_argv(run->options, argv);
    g_ptr_array_add(argv, NULL);
    return text_command_line((const char *const *)argv->pdata);
}

Run *run_new(const Scenario *scenario, const RunOptions *options, const Kernel *kernel,
             const char *folder, Ui *ui, GError **error)
{
    Scenario *emulated = NULL;
    if (scenario->differs_when_emulated && will_be_emulated(&options->machine)) {
        scenario = emulated = scenario_load_emulated(scenario, &options->overrides, error);
        if (!emulated)
            return NULL;
    }
    g_autoptr(Run) run = run_alloc(scenario, options, kernel, ui);
    run->private->own_scenario = emulated;
    run->reproduce = reproducing_command(run);
    run->folder = folder ? g_strdup(folder) : home_make_folder("run-XXXXXX", error);
    run->shown_folder = folder ? run->folder : NULL;
    run->private->folder_is_temporary = !folder;
    if (!run->folder || !open_monitors(run, error))
        return NULL;
    run->inventory = folder_prepare(run->folder, scenario, error);
    if (run->inventory)
        run->private->samples = inventory_create(run->inventory, "samples.jsonl", error);
    return run->private->samples ? g_steal_pointer(&run) : NULL;
}

void run_free(Run *run)
{
    struct RunPrivate *private = run->private;
    g_array_unref(private->monitors);
    g_clear_pointer(&private->sampler, sampler_free);
    g_clear_pointer(&run->payload, payload_free);
    g_clear_pointer(&run->machine, machine_free);
    work_book_free(private->work);
    g_clear_pointer(&private->verification, verification_free);
    g_clear_pointer(&private->controllers, g_hash_table_unref);
    g_clear_pointer(&private->samples, fclose);
    g_clear_pointer(&run->inventory, inventory_close);
    if (private->folder_is_temporary && run->folder)
        files_remove(run->folder);
    g_array_unref(private->phases);
    schedule_free(private->schedule);
    g_date_time_unref(private->started);
    scenario_free(private->own_scenario);
    g_free(private);
    ledger_free(run->ledger);
    g_ptr_array_unref(run->reasons);
    g_ptr_array_unref(run->warnings);
    g_free(run->reproduce);
    g_free(run->folder);
    g_free(run);
}

/* Takes @text. */
static void add_line(GPtrArray *lines, char *text)
{
    if (lines->len < MAX_REASONS &&
        !g_ptr_array_find_with_equal_func(lines, text, g_str_equal, NULL)) {
        g_ptr_array_add(lines, text);
        return;
    }
    if (lines->len == MAX_REASONS)
        g_ptr_array_add(lines, g_strdup("and more, left out"));
    g_free(text);
}

void run_fail(Run *run, const char *format, ...)
{
    run->verdict = VERDICT_FAIL;
    add_line(run->reasons, TEXT_FORMAT_REST(format));
}

void run_mark_broken(Run *run, const char *format, ...)
{
    run->verdict = MAX(run->verdict, VERDICT_BROKEN);
    add_line(run->reasons, TEXT_FORMAT_REST(format));
}

void run_warn(Run *run, const char *format, ...)
{
    add_line(run->warnings, TEXT_FORMAT_REST(format));
}

static gboolean means_guest_is_lost(const Run *run, const GError *error)
{
    if (error->domain == AGENT_ERROR)
        return error->code != AGENT_ERROR_REFUSED;
    const Machine *machine = run->machine;
    return machine && (machine->ended || machine->signal || machine->unresponsive);
}

void run_abort(Run *run, const GError *error)
{
    g_autoptr(GError) cause = g_error_copy(error);
    if (run->machine)
        machine_explain(run->machine, &cause);
    Verdict verdict = error_verdict(cause);
    run->verdict = run->verdict == VERDICT_PASS ? verdict : MAX(run->verdict, verdict);
    run->over = run->cut_short = TRUE;
    run->guest_lost |= means_guest_is_lost(run, cause);
    add_line(run->reasons, g_strdup(cause->message));
}

gboolean run_go_on(Run *run, GError *error)
{
    if (!error)
        return TRUE;
    run_abort(run, error);
    g_error_free(error);
    return FALSE;
}

char *run_cgroup_path(const Run *run, const char *cgroup, const char *file)
{
    return g_build_filename(AGENT_CGROUP_MOUNT, run->scenario->root,
                            g_str_equal(cgroup, ".") ? "" : cgroup, file, NULL);
}

void *run_monitor_state(const Run *run, const Monitor *monitor)
{
    FOR_EACH_MONITOR (run, active, open) {
        if (active->monitor == monitor)
            return active->state;
    }
    return NULL;
}
