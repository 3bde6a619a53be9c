/* A machine's life, its lending, and what can be asked of it. */
#include "runner/machine/private.h"

Machine *machine_new(const Kernel *kernel, const MachineOptions *options, Ui *ui)
{
    Machine *machine = g_new(Machine, 1);
    *machine = (Machine){.console = console_new(kernel->arch),
                         .signals.fd = -1,
                         .fingerprints = g_array_new(FALSE, FALSE, sizeof(VmMoment))};
    machine_assign(machine, kernel, options, ui);
    return machine;
}

static void end_conversation(Machine *machine)
{
    g_clear_pointer(&machine->faults, fault_log_free);
    g_clear_pointer(&machine->agent, agent_free);
}

void machine_end_guest(Machine *machine)
{
    end_conversation(machine);
    g_clear_pointer(&machine->target, target_free);
    g_clear_pointer(&machine->symbols, symbols_unref);
    resets_clear(&machine->resets);
    if (machine->vm)
        vm_stop(machine->vm);
    boot_record_clear(&machine->boot);
}

void machine_assign(Machine *machine, const Kernel *kernel, const MachineOptions *options, Ui *ui)
{
    machine_retire(machine);
    machine->kernel = kernel;
    machine->options = *options;
    machine->options.icount |= options->seeded;
    machine->ui = ui;
}

void machine_retire(Machine *machine)
{
    machine_take_back(machine);
    end_conversation(machine);
    if (!machine_prepare_reset(machine))
        machine_end_guest(machine);
    boot_record_clear(&machine->boot);
    console_forget(machine->console);
    g_clear_pointer(&machine->shares, share_server_free);
    machine->config.share = NULL;
    layout_unref(machine->layout);
    file_list_free(machine->c_library);
    *machine = (Machine){.config = machine->config,
                         .vm = machine->vm,
                         .console = machine->console,
                         .signals = machine->signals,
                         .fingerprints = g_array_set_size(machine->fingerprints, 0),
                         .qemu_version = machine->qemu_version,
                         .facts = machine->facts,
                         .target = machine->target,
                         .resets = machine->resets};
}

gboolean machine_can_boot_again(const Machine *machine)
{
    return !machine->vm || vm_has_folders(machine->vm);
}

void machine_free(Machine *machine)
{
    machine_take_back(machine);
    machine_end_guest(machine);
    g_clear_pointer(&machine->vm, vm_free);
    g_clear_pointer(&machine->shares, share_server_free);
    layout_unref(machine->layout);
    file_list_free(machine->c_library);
    g_free((char *)machine->config.shim_path);
    console_free(machine->console);
    g_array_unref(machine->fingerprints);
    g_free(machine->qemu_version);
    if (machine->signals.fd >= 0)
        signals_release(&machine->signals);
    g_free(machine);
}

void boot_record_clear(BootRecord *record)
{
    g_free(record->release);
    g_free(record->cmdline);
    topology_clear(&record->topology);
    g_free(record->shape_note);
    g_free(record->userland_note);
    *record = (BootRecord){0};
}

void machine_lend(Machine *machine, const MachineBorrower *borrower)
{
    machine->borrower = *borrower;
    console_set_log(machine->console, borrower->console_log);
}

void machine_take_back(Machine *machine)
{
    if (machine->vm)
        console_follow(machine->console, vm_console_fd(machine->vm));
    if (machine->agent)
        agent_forget_all(machine->agent);
    machine_lend(machine, &(MachineBorrower){0});
    if (machine->vm && vm_is_watching(machine->vm) && !machine->ended &&
        (!machine_freeze(machine, NULL) || !vm_unwatch(machine->vm, virt(0), NULL)))
        machine->unresponsive = TRUE;
}

const BootRecord *machine_boot_record(const Machine *machine)
{
    return &machine->boot;
}

const Kernel *machine_kernel(const Machine *machine)
{
    return machine->kernel;
}

const MachineOptions *machine_options(const Machine *machine)
{
    return &machine->options;
}

Ui *machine_ui(const Machine *machine)
{
    return machine->ui;
}

gint64 machine_hang_timeout_us(const Machine *machine)
{
    return machine->hang_timeout_us;
}

Vm *machine_vm(const Machine *machine)
{
    return machine->boot.cmdline ? machine->vm : NULL;
}

Agent *machine_agent(const Machine *machine)
{
    return machine->agent;
}

Target *machine_target(const Machine *machine)
{
    return machine->agent ? machine->target : NULL;
}

gboolean machine_is_frozen(const Machine *machine)
{
    return machine->frozen;
}

guint64 machine_freeze_number(const Machine *machine)
{
    return machine->freeze_number;
}

gint64 machine_frozen_at_us(const Machine *machine)
{
    return machine->frozen_at_us;
}

gint64 machine_resumed_at_us(const Machine *machine)
{
    return machine->resumed_at_us;
}

gint64 machine_running_clock_us(const Machine *machine)
{
    return (machine->frozen ? machine->stopped_at_us : g_get_monotonic_time()) -
           machine->stopped_total_us;
}

gboolean machine_has_ended(const Machine *machine)
{
    return machine->ended;
}

gboolean machine_is_lost(const Machine *machine)
{
    return machine->ended || machine->signal || machine->unresponsive;
}

int machine_signal(const Machine *machine)
{
    return machine->signal;
}

void machine_set_signal(Machine *machine, int number)
{
    machine->signal = number;
}

void machine_leave_signals(Machine *machine, gboolean leave)
{
    machine->leaves_signals = leave;
}

Signals *machine_signals(Machine *machine)
{
    return &machine->signals;
}

gboolean machine_check_console_log(const Machine *machine, GError **error)
{
    return console_check_log(machine->console, error);
}
