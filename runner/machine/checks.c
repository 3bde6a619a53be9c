#include "runner/machine/checks.h"

#include "runner/base/error.h"

#define CLOCK_FOLDER "/sys/devices/system/clocksource/clocksource0/"

/* QEMU drops a feature that it cannot give, with no more than a warning in its log. Its "enforce"
 * would also refuse those of the base model that nobody asked for. */
gboolean machine_check_cpu_features(Machine *machine, GError **error)
{
    const VmShape *shape = &machine->config.shape;
    g_auto(GStrv) wanted = vm_shape_wanted_features(shape, machine->kernel->arch);
    g_autoptr(GString) lacking = g_string_new(NULL);
    for (char **name = wanted; *name; name++) {
        gboolean present;
        if (!vm_cpu_has_feature(machine->vm, *name, &present, error))
            return FALSE;
        if (!present)
            g_string_append_printf(
                lacking, "%s%s%s", lacking->len ? ", " : "", *name,
                g_str_equal(*name, machine->kernel->arch->qemu->five_level_feature)
                    ? " (5-level paging)"
                    : "");
    }
    if (lacking->len == 0)
        return TRUE;
    return runner_fail(error, RUNNER_ERROR_SKIP, "the machine asks for CPU features that %s: %s",
                       machine->accel == ACCEL_KVM ? "this host's KVM lacks"
                                                   : "this QEMU cannot emulate",
                       lacking->str);
}

gboolean machine_check_topology(Machine *machine, const TopologyIntent *intent, GError **error)
{
    gboolean usable = topology_check(&machine->topology, machine->target->paging.levels,
                                     &machine->config.shape, intent, &machine->machine_note, error);
    machine->machine_differs = !usable || machine->machine_note;
    return usable;
}

/* Under emulation every clock stops. Under KVM the CPU's own counter runs on. */
gboolean machine_check_clock(Machine *machine, GError **error)
{
    if (machine->accel != ACCEL_KVM)
        return TRUE;
    g_autoptr(AgentBatch) batch = agent_batch_new();
    guint available = agent_batch_read(batch, CLOCK_FOLDER "available_clocksource");
    guint current = agent_batch_read(batch, CLOCK_FOLDER "current_clocksource");
    if (!agent_batch_run(machine->agent, batch, NULL, error))
        return FALSE;
    const char *fault = machine->kernel->arch->kvm->clock_fault(agent_batch_text(batch, available),
                                                                agent_batch_text(batch, current));
    return !fault || runner_fail(error, RUNNER_ERROR_SKIP,
                                 "under KVM this guest's time would run on through each freeze: "
                                 "%s, or use --accel tcg",
                                 fault);
}
