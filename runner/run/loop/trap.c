/* A guest that stops by itself, at a monitor's watchpoint. */
#include "runner/run/private.h"

gboolean run_watch(const RunView *view, VirtAddr addr, guint size_bytes, GError **error)
{
    return vm_watch(machine_vm(run_of(view)->machine), addr, size_bytes, error);
}

gboolean run_unwatch(const RunView *view, VirtAddr addr, GError **error)
{
    return vm_unwatch(machine_vm(run_of(view)->machine), addr, error);
}

void run_set_observer(Run *run, RunObserver observer)
{
    run->observer = observer;
}

gboolean run_attend_trap(Run *run, GError **error)
{
    Vm *vm = machine_vm(run->machine);
    if (!vm || !vm_is_trapped(vm))
        return TRUE;
    if (!run_freeze(&run->view, error))
        return FALSE;
    if (run->observer.trapped)
        run->observer.trapped(run->observer.data);
    TrapAction action = TRAP_PASS;
    FOR_EACH_MONITOR (run, active, trapped) {
        TrapAction wanted = active->monitor->trapped(&run->view, active->state);
        action = MAX(action, wanted);
    }
    if (action != TRAP_HOLD)
        vm_release_trap(vm);
    if (action == TRAP_PASS)
        return machine_resume(run->machine, error);

    run->trapped_freeze = machine_freeze_number(run->machine);
    if (action == TRAP_SAMPLE && run->sampling)
        return run_sample(run, (FreezeRequest){.hold = TRUE}, error);
    run_settle_failure(run);
    return TRUE;
}

gboolean run_attend_trap_while_waiting(Run *run, GError **error)
{
    if (!run_attend_trap(run, error))
        return FALSE;
    if (!run_is_trapped(run) || !schedule_is_in_step(run->schedule))
        return TRUE;
    gboolean stays = run->status.over
                         ? run->options.hold_on_failure
                         : run->options.interactive && schedule_can_repeat_steps(run->schedule);
    return !stays || runner_fail(error, RUNNER_ERROR_INTERRUPTED, "the guest has stopped");
}

gboolean run_is_trapped(const Run *run)
{
    return machine_is_frozen(run->machine) &&
           run->trapped_freeze == machine_freeze_number(run->machine);
}
