/* A guest whose config is `exact` runs in lockstep with its caller: it executes only inside
 * vm_advance(), so vm_freeze() and vm_resume() cost nothing. From the same start, and with the same
 * input at the same moments of its own time, it does the same on any host. */
#pragma once

#include "host/vm/qemu/module/protocol.h"
#include "host/vm/vm.h"

#define VM_BEAT_US (LOCKSTEP_BEAT_NS / 1000)

typedef struct {
    guint64 guest_ns;
    guint64 fingerprint; /* of all that the vCPUs have done since QEMU started */
} VmMoment;

/* Passes on what has been written to the agent's socket, and as much as fits of what the agent has
 * said. The guest gets its input when it next advances. */
void vm_exchange(Vm *vm);

/* Runs the guest until the first beat at or after @until_ns, or an earlier one at which its agent
 * has said something, or until it is trapped. Says nothing if QEMU ends: ask vm_state(). */
G_GNUC_WARN_UNUSED_RESULT gboolean vm_advance(Vm *vm, guint64 until_ns, GError **error);

VmMoment vm_moment(const Vm *vm);

/* A digest of all its RAM. */
G_GNUC_WARN_UNUSED_RESULT gboolean vm_digest_ram(Vm *vm, guint64 *digest, GError **error);
