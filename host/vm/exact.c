#include "host/vm/exact.h"

#include "host/vm/libvirt/saved.h"
#include "host/vm/private.h"

#include <poll.h>

/* For QEMU's main loop to act on what the vCPUs' thread has reported. */
#define AFTERMATH_MS 10000
#define AFTERMATH_POLL_MS 5

void vm_exchange(Vm *vm)
{
    pacer_exchange(vm->pacer);
}

gboolean vm_advance(Vm *vm, guint64 until_ns, GError **error)
{
    if (vm_is_trapped(vm))
        return TRUE;
    if (vm->paused && !vm_unpause(vm, error))
        return FALSE;
    supervisor_begin_call(vm->supervisor);
    gboolean answered = pacer_advance(vm->pacer, until_ns);
    supervisor_end_call(vm->supervisor);
    LockstepStop stop = answered ? pacer_report(vm->pacer)->stop : LOCKSTEP_ENDING;
    if (stop == LOCKSTEP_HELD)
        return TRUE;

    vm->paused = stop == LOCKSTEP_TRAPPED;
    for (int waited_ms = 0; waited_ms < AFTERMATH_MS; waited_ms += AFTERMATH_POLL_MS) {
        if (vm_is_trapped(vm) || vm_state(vm, NULL) != VM_RUNNING)
            return TRUE;
        poll(&(struct pollfd){.fd = vm_trap_fd(vm), .events = POLLIN}, 1, AFTERMATH_POLL_MS);
    }
    return host_fail(error, HOST_ERROR_FAILED, "QEMU stopped the guest, and did not say why");
}

VmMoment vm_moment(const Vm *vm)
{
    const LockstepReport *report = vm->pacer ? pacer_report(vm->pacer) : &(LockstepReport){0};
    return (VmMoment){.guest_ns = report->now_ns, .fingerprint = report->fingerprint};
}

gboolean vm_digest_ram(Vm *vm, guint64 *digest, GError **error)
{
    return saved_digest_ram(supervisor_pid(vm->supervisor), digest, error);
}
