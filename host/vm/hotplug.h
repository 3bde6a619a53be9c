/* QEMU can neither save nor load a VM that has a virtiofs device, so that comes and goes while the
 * VM runs. A 9p device is there from the start: it is no obstacle until the guest mounts it. */
#pragma once

#include "host/vm/vm.h"

/* Connects a blank device to the config's virtiofsd, at ArchQemu.share_address. */
G_GNUC_WARN_UNUSED_RESULT gboolean vm_plug_share(Vm *vm, GError **error);

/* Pulls the device out, if it is in, without a word to the guest. */
G_GNUC_WARN_UNUSED_RESULT gboolean vm_unplug_share(Vm *vm, GError **error);
