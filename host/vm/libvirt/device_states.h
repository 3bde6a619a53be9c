/* States of a stopped guest's CPUs and devices, which QEMU keeps as snapshots in a qcow2 image of
 * no size. They leave out RAM and the scratch disk. */
#pragma once

#include "host/base/error.h"

#include <libvirt/libvirt.h>

/* Once for each QEMU, before the rest. Makes the image in the empty file @image. */
G_GNUC_WARN_UNUSED_RESULT gboolean device_states_open(virDomainPtr domain, int image,
                                                      GError **error);

G_GNUC_WARN_UNUSED_RESULT
gboolean device_state_save(virDomainPtr domain, guint number, GError **error);
G_GNUC_WARN_UNUSED_RESULT
gboolean device_state_delete(virDomainPtr domain, guint number, GError **error);

/* The devices check their queues in RAM, so restore that first. Loading resets the machine, which
 * copies a kernel that QEMU was given into RAM again. */
G_GNUC_WARN_UNUSED_RESULT
gboolean device_state_load(virDomainPtr domain, guint number, GError **error);

/* Stops a running guest, and has QEMU drop the code that it has translated from RAM. */
G_GNUC_WARN_UNUSED_RESULT gboolean device_states_stop_guest(virDomainPtr domain, GError **error);
