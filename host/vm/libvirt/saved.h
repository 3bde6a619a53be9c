/* A booted VM in a file: QEMU's devices, and the pages of RAM that are not zeros.
 *
 * RAM is copied here, not by QEMU or virDomainSave(): those touch every page of the guest, take
 * over a second, and in libvirt's case end the VM that they save. */
#pragma once

#include "host/base/error.h"

#include <libvirt/libvirt.h>
#include <stdio.h>
#include <sys/types.h>

/* Has QEMU skip the guest's RAM from now on, whenever it saves or loads a state. */
G_GNUC_WARN_UNUSED_RESULT gboolean saved_leave_out_ram(virDomainPtr domain, GError **error);

/* The guest must be frozen, and stays so. */
G_GNUC_WARN_UNUSED_RESULT
gboolean saved_write(virDomainPtr domain, pid_t qemu, FILE *file, GError **error);

/* Whether @saved is whole and of this version. */
G_GNUC_WARN_UNUSED_RESULT gboolean saved_check(GBytes *saved, GError **error);

/* Loads @saved, which has been checked, into a paused QEMU that was given "-incoming defer". */
G_GNUC_WARN_UNUSED_RESULT
gboolean saved_load(virDomainPtr domain, pid_t qemu, GBytes *saved, GError **error);
