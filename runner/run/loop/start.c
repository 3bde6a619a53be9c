/* The start of a run: the boot, the set-up, and the baseline at time 0. */
#include "runner/run/guest/endings.h"
#include "runner/run/private.h"

#define LARGE_RUN 1000 /* cgroups and tasks */

void run_hear_fault(const FaultReport *report, void *data)
{
    Run *run = data;
    endings_note_fault(run->workload, report);
    FOR_EACH_MONITOR (run, active, fault)
        active->monitor->fault(&run->view, active->state, report);
}

static void begin_host_wait(Run *run)
{
    run->host_wait.waited_before_us = vm_vcpu_wait_us(machine_vm(run->machine));
    run->host_wait.ran_before_us = machine_running_clock_us(run->machine);
}

static char *join_kernel_args(const Scenario *scenario, const RunOptions *options)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)scenario->kernel_args);
    if (options->kernel_args)
        g_strv_builder_addv(builder, (const char **)options->kernel_args);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return g_strjoinv(" ", words);
}

char *run_machine_kind(const char *kernel, const Scenario *scenario, const RunOptions *options)
{
    g_autofree char *kernel_args = join_kernel_args(scenario, options);
    g_autofree char *kind =
        boot_spec_kind(&(BootSpec){.shape = &scenario->shape, .kernel_args = kernel_args});
    return g_strjoin("\n", kernel, kind,
                     scenario->userland      ? "userland"
                     : scenario->shares->len ? "shares"
                                             : NULL,
                     NULL);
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
    g_autofree char *kernel_args = join_kernel_args(run->scenario, &run->options);
    run->stage = "boot";
    if (run->inputs && !machine_add_inputs(machine, run->inputs, error))
        return FALSE;
    guint64 size = run->scenario->cgroups->len + run->scenario->task_count;
    gboolean booted = machine_boot(machine,
                                   &(BootSpec){.shape = &run->scenario->shape,
                                               .kernel_args = kernel_args,
                                               .layout = run->view.layout,
                                               .state = run_plan_head_start(run),
                                               .is_large = size >= LARGE_RUN},
                                   error);
    run->view.target = machine_target(machine);
    run->view.release = machine_boot_record(machine)->release;
    if (!booted)
        return FALSE;
    run->stage = "set-up";
    if (machine_boot_record(machine)->userland_note)
        run_warn(&run->view, "%s", machine_boot_record(machine)->userland_note);
    begin_host_wait(run);
    run->view.agent = machine_agent(machine);
    run->view.payload = machine_new_payload(machine);
    payload_record_in(run->view.payload, run->inputs);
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
            cpu_mask_add(&intent.offline, step->cpu);
    }
    const GArray *offline = run->scenario->offline;
    for (guint i = 0; offline && i < offline->len; i++)
        cpu_mask_add(&intent.offline, g_array_index(offline, guint, i));
    if (!machine_check_topology(run->machine, &intent, error))
        return FALSE;
    const char *note = machine_boot_record(run->machine)->shape_note;
    if (note)
        run_warn(&run->view, "%s", note);
    return machine_check_clock(run->machine, error);
}

gboolean run_start(Run *run)
{
    GError *error = NULL;
    /* The guest stays frozen from the baseline until it has been told to let the work go, so that
     * time for which the host is slow to tell it does not count as the work's. */
    if (run->status.over || !boot(run, &error) || !check_machine(run, &error) ||
        !run_set_up(run, &error) || run->status.over || !work_hold_initial(run->workload, &error) ||
        !run_sample(run, (FreezeRequest){.hold = TRUE}, &error)) {
        run_go_on(run, error);
        return FALSE;
    }
    run->sampling = TRUE;
    run->stage = "run";
    begin_host_wait(run);
    ui_progress(run->view.ui, "Running %s", run->scenario->name);
    if (!agent_release(run->view.agent, &error))
        return run_go_on(run, error);
    return !run->status.over;
}
