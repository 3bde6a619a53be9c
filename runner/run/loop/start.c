/* The start of a run: the boot, the set-up, and the baseline at time 0. */
#include "runner/machine/checks.h"
#include "runner/run/guest/endings.h"
#include "runner/run/guest/setup.h"
#include "runner/run/private.h"

static void hear_fault(const FaultReport *report, void *data)
{
    Run *run = data;
    endings_note_fault(run->private->work, report);
    FOR_EACH_MONITOR (run, active, fault)
        active->monitor->fault(run, active->state, report);
}

static gboolean boot(Run *run, GError **error)
{
    FILE *console = inventory_create(run->inventory, "console.log", error);
    if (!console)
        return FALSE;
    run->machine = machine_new(run->kernel, &run->options->machine, console, run->ui);
    g_autofree char *kernel_args = setup_kernel_args(run);
    if (!machine_boot(run->machine, &run->scenario->shape, kernel_args, error) ||
        !machine_open_target(run->machine, error) ||
        !machine_watch_faults(run->machine, hear_fault, run, error))
        return FALSE;
    host_wait_begin(&run->private->host_wait, run->machine);
    run->machine->idle = run_sample_while_waiting;
    run->machine->idle_data = run;
    run->payload = payload_new(run->machine->agent);
    run->private->sampler = sampler_new(run->machine->target, run->scenario->root, error);
    if (!run->private->sampler)
        return FALSE;
    run->tree = run->private->sampler->tree;
    sampler_declare_absent(run->private->sampler, run->ledger);
    return TRUE;
}

/* A scenario's counts and bounds are for its machine, so only its own steps excuse a missing CPU.
 * A lone command has neither. */
static gboolean check_machine(Run *run, GError **error)
{
    TopologyIntent intent = {.arguments = run->options->one_command};
    for (guint i = 0; i < run->scenario->steps->len; i++) {
        const Step *step = run->scenario->steps->pdata[i];
        if (step->kind == STEP_OFFLINE && step->at_us == 0)
            intent.offline |= G_GUINT64_CONSTANT(1) << step->cpu;
    }
    if (!machine_check_topology(run->machine, &intent, error))
        return FALSE;
    if (run->machine->machine_note)
        run_warn(run, "%s", run->machine->machine_note);
    return machine_check_clock(run->machine, error);
}

static gboolean prepare_monitors(Run *run, GError **error)
{
    FOR_EACH_MONITOR (run, active, prepare) {
        if (!active->monitor->prepare(run, active->state, error))
            return FALSE;
    }
    return TRUE;
}

/* The guest stays frozen from the baseline until it has been told to let the work go, so that time
 * for which the host is slow to tell it does not count as the work's. */
static gboolean begin(Run *run, GError **error)
{
    struct RunPrivate *private = run->private;
    if (!work_hold_initial(private->work, error) || !run_sample(run, TRUE, error))
        return FALSE;
    private->sampling = TRUE;
    host_wait_begin(&private->host_wait, run->machine);
    ui_progress(run->ui, "Running %s", run->scenario->name);
    return agent_release(run->machine->agent, error);
}

gboolean run_start(Run *run)
{
    GError *error = NULL;
    if (!run->over && boot(run, &error) && check_machine(run, &error) && setup_guest(run, &error) &&
        prepare_monitors(run, &error) && !run->over && begin(run, &error))
        return !run->over;
    run_go_on(run, error);
    return FALSE;
}
