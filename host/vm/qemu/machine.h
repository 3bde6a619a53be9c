/* What the host offers: a QEMU, an account to run it under, and perhaps KVM. */
#pragma once

#include "host/error.h"

#include <sys/types.h>

/* $COLDREAD_QEMU, or the one in PATH. Free it with g_free(). */
char *machine_find_qemu(GError **error);

/* Changes whenever the program at @path does. Free it with g_free(). */
char *machine_program_stamp(const char *path);

/* The caller's own account, unless the caller is root. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_qemu_account(uid_t *uid, gid_t *gid, GError **error);

/* Whether KVM really runs a guest here, and QEMU may use it. */
G_GNUC_WARN_UNUSED_RESULT gboolean machine_probe_kvm(GError **error);

/* The group that gives access to KVM. */
gid_t machine_kvm_group(void);
