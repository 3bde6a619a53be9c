/* Whether a guest is the machine that was asked for. */
#include "runner/machine/private.h"

#include "runner/base/reason.h"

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
    return reason_fail(error, REASON_MACHINE_UNAVAILABLE, "cpu-features",
                       "the machine asks for CPU features that %s: %s",
                       machine->boot.accel == ACCEL_KVM ? "this host's KVM lacks"
                                                        : "this QEMU cannot emulate",
                       lacking->str);
}

gboolean machine_check_topology(Machine *machine, const TopologyIntent *intent, GError **error)
{
    gboolean usable =
        topology_check(&machine->boot.topology, machine->target->paging.levels,
                       &machine->config.shape, intent, &machine->boot.shape_note, error);
    machine->boot.shape_differs = !usable || machine->boot.shape_note;
    return usable;
}

/* Under emulation every clock stops. Under KVM the CPU's own counter runs on. */
gboolean machine_check_clock(Machine *machine, GError **error)
{
    if (machine->boot.accel != ACCEL_KVM)
        return TRUE;
    g_autoptr(AgentBatch) batch = agent_batch_new();
    guint available = agent_batch_read(batch, CLOCK_FOLDER "available_clocksource");
    guint current = agent_batch_read(batch, CLOCK_FOLDER "current_clocksource");
    if (!agent_batch_run(machine->agent, batch, NULL, error))
        return FALSE;
    const char *fault = machine->kernel->arch->kvm->clock_fault(agent_batch_text(batch, available),
                                                                agent_batch_text(batch, current));
    return !fault || reason_fail(error, REASON_MACHINE_UNAVAILABLE, "clock",
                                 "under KVM this guest's time would run on through each freeze: "
                                 "%s, or use --accel tcg",
                                 fault);
}
