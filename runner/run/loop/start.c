/* The start of a run: the boot, the set-up, and the baseline at time 0. */
#include "runner/run/guest/endings.h"
#include "runner/run/guest/setup.h"
#include "runner/run/private.h"
#include "runner/session/machine.h"

static void hear_fault(const FaultReport *report, void *data)
{
    Run *run = data;
    endings_note_fault(run->private->work, report);
    FOR_EACH_PART (run, active, fault)
        active->part->fault(run, active->state, report);
}

static gboolean boot(Run *run, GError **error)
{
    FILE *console = inventory_create(run->inventory, "console.log", error);
    if (!console)
        return FALSE;
    run->session = session_new(run->kernel, &run->options->session, console, run->ui);
    g_autofree char *kernel_args = setup_kernel_args(run);
    if (!session_boot(run->session, &run->scenario->machine, kernel_args, error) ||
        !session_open_target(run->session, error) ||
        !session_watch_faults(run->session, hear_fault, run, error))
        return FALSE;
    host_wait_begin(&run->private->host_wait, run->session);
    run->session->idle = run_sample_while_waiting;
    run->session->idle_data = run;
    run->payload = payload_new(run->session->agent);
    run->private->sampler = sampler_new(run->session->target, run->scenario->root, error);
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
    if (!session_check_topology(run->session, &intent, error))
        return FALSE;
    if (run->session->machine_note)
        run_warn(run, "%s", run->session->machine_note);
    return session_check_clock(run->session, error);
}

static gboolean prepare_parts(Run *run, GError **error)
{
    FOR_EACH_PART (run, active, prepare) {
        if (!active->part->prepare(run, active->state, error))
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
    host_wait_begin(&private->host_wait, run->session);
    ui_progress(run->ui, "Running %s", run->scenario->name);
    return agent_release(run->session->agent, error);
}

gboolean run_start(Run *run)
{
    GError *error = NULL;
    if (!run->over && boot(run, &error) && check_machine(run, &error) && setup_guest(run, &error) &&
        prepare_parts(run, &error) && !run->over && begin(run, &error))
        return !run->over;
    run_go_on(run, error);
    return FALSE;
}
