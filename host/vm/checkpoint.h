/* Moments of a guest to which its running QEMU can be taken back, in tens of milliseconds. A
 * checkpoint holds the CPUs, the devices and a copy of the RAM in use. It lasts until it is
 * dropped, or until its QEMU ends. */
#pragma once

#include "host/vm/vm.h"

typedef struct VmCheckpoint VmCheckpoint;

/* The guest must be frozen, and stays so. Fails if its scratch disk has been written to, if it
 * has a share, or if its clock could not be taken back. The VM owns the result. */
VmCheckpoint *vm_checkpoint(Vm *vm, GError **error);

G_GNUC_WARN_UNUSED_RESULT
gboolean vm_drop_checkpoint(Vm *vm, VmCheckpoint *checkpoint, GError **error);

/* Stops the guest for good, unplugs its share, and frees the RAM that it has taken since
 * @checkpoint. Only vm_rewind() and vm_start() can follow. */
G_GNUC_WARN_UNUSED_RESULT
gboolean vm_abandon_guest(Vm *vm, const VmCheckpoint *checkpoint, GError **error);

/* Takes an abandoned guest back to @checkpoint, frozen, with an empty scratch disk and console. The
 * connection to the agent must have been closed. Returns a new one, or -1. */
int vm_rewind(Vm *vm, const VmCheckpoint *checkpoint, GError **error);
