/* A booted VM in a file: QEMU's devices, and the pages of RAM that are not zeros.
 *
 * RAM is copied here, not by QEMU or virDomainSave(): those touch every page of the guest, take
 * over a second, and in libvirt's case end the VM that they save. */
#pragma once

#include "host/base/error.h"
#include "host/vm/qemu/supervisor.h"

#include <libvirt/libvirt.h>
#include <stdio.h>
#include <sys/types.h>

/* Has QEMU skip the guest's RAM from now on, whenever it saves or loads a state. */
G_GNUC_WARN_UNUSED_RESULT gboolean saved_leave_out_ram(virDomainPtr domain, GError **error);

/* The guest must be frozen, and stays so. */
G_GNUC_WARN_UNUSED_RESULT
gboolean saved_write(virDomainPtr domain, pid_t qemu, FILE *file, GError **error);

typedef struct SavedLoad SavedLoad;

/* Checks @saved and fills the guest's RAM in a thread, while the caller starts a paused QEMU with
 * "-incoming defer". Borrows both arguments. */
SavedLoad *saved_load_start(GBytes *saved, Supervisor *supervisor);

/* Loads the devices, and frees @load. @domain is NULL if QEMU did not start; that sets no error. */
G_GNUC_WARN_UNUSED_RESULT
gboolean saved_load_finish(SavedLoad *load, virDomainPtr domain, GError **error);

/* The same for any two guests whose RAM holds the same. */
G_GNUC_WARN_UNUSED_RESULT gboolean saved_digest_ram(pid_t qemu, guint64 *digest, GError **error);
