/* The start of a run: the boot, the set-up, and the baseline at time 0. */
#include "runner/run/guest/endings.h"
#include "runner/run/guest/setup.h"
#include "runner/run/private.h"

void run_hear_fault(const FaultReport *report, void *data)
{
    Run *run = data;
    endings_note_fault(run->workload, report);
    FOR_EACH_MONITOR (run, active, fault)
        active->monitor->fault(&run->view, active->state, report);
}

static gboolean boot(Run *run, GError **error)
{
    FILE *console = inventory_create(run->inventory, "console.log", error);
    if (!console)
        return FALSE;
    Machine *machine = run->machine;
    machine_lend(machine, &(MachineBorrower){.console_log = console,
                                             .fault = run_hear_fault,
                                             .idle = run_sample_while_waiting,
                                             .data = run});
    g_autofree char *kernel_args = setup_kernel_args(run);
    run->stage = "boot";
    gboolean booted = machine_boot(machine, &run->scenario->shape, kernel_args, error);
    run->view.target = machine_target(machine);
    run->view.release = machine_boot_record(machine)->release;
    if (!booted)
        return FALSE;
    run->stage = "set-up";
    host_wait_begin(&run->host_wait, machine);
    run->view.agent = machine_agent(machine);
    run->view.payload = payload_new(run->view.agent);
    run->view.hang_timeout_us = machine_hang_timeout_us(machine);
    run->sampler = sampler_new(run->view.target, run->scenario->root, error);
    if (!run->sampler)
        return FALSE;
    run->freeze.tree = run->sampler->tree;
    sampler_declare_absent(run->sampler, run->ledger);
    return TRUE;
}

/* A scenario's counts and bounds are for its machine, so only its own steps excuse a missing CPU.
 * A lone command has neither. */
static gboolean check_machine(Run *run, GError **error)
{
    TopologyIntent intent = {.arguments = run->options.one_command};
    for (guint i = 0; i < run->scenario->steps->len; i++) {
        const Step *step = run->scenario->steps->pdata[i];
        if (step->kind == STEP_OFFLINE && step->at_us == 0)
            intent.offline |= G_GUINT64_CONSTANT(1) << step->cpu;
    }
    if (!machine_check_topology(run->machine, &intent, error))
        return FALSE;
    const char *note = machine_boot_record(run->machine)->shape_note;
    if (note)
        run_warn(&run->view, "%s", note);
    return machine_check_clock(run->machine, error);
}

static gboolean prepare_monitors(Run *run, GError **error)
{
    FOR_EACH_MONITOR (run, active, prepare) {
        if (!active->monitor->prepare(&run->view, active->state, error))
            return FALSE;
    }
    return TRUE;
}

/* The guest stays frozen from the baseline until it has been told to let the work go, so that time
 * for which the host is slow to tell it does not count as the work's. */
static gboolean begin(Run *run, GError **error)
{
    if (!work_hold_initial(run->workload, error) || !run_sample(run, TRUE, error))
        return FALSE;
    run->sampling = TRUE;
    run->stage = "run";
    host_wait_begin(&run->host_wait, run->machine);
    ui_progress(run->view.ui, "Running %s", run->scenario->name);
    return agent_release(run->view.agent, error);
}

gboolean run_start(Run *run)
{
    GError *error = NULL;
    if (!run->status.over && boot(run, &error) && check_machine(run, &error) &&
        setup_guest(run, &error) && prepare_monitors(run, &error) && !run->status.over &&
        begin(run, &error))
        return !run->status.over;
    run_go_on(run, error);
    return FALSE;
}
