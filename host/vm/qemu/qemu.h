/* What the host offers: a QEMU, an account to run it under, and perhaps KVM. */
#pragma once

#include "host/kernel/arch.h"

#include <sys/types.h>

/* $COLDREAD_QEMU, or the one in PATH. Free it with g_free(). */
char *qemu_find(const Arch *arch, GError **error);

/* The first line of what that QEMU says of its version. Free it with g_free(). */
char *qemu_version(const Arch *arch, GError **error);

/* Whether that QEMU's TCG has the fault that ArchQemu describes. */
gboolean qemu_corrupts_flags(const Arch *arch);

/* Changes whenever the program at @path does. Free it with g_free(). */
char *qemu_program_stamp(const char *path);

typedef struct {
    uid_t uid;
    gid_t gid;     /* that QEMU runs with: the group of /dev/kvm, if it has one */
    gid_t own_gid; /* for folders that only this account is to enter */
} QemuAccount;

/* The account that QEMU runs under: the caller's own, unless the caller is root. */
G_GNUC_WARN_UNUSED_RESULT gboolean qemu_account(QemuAccount *out, GError **error);

/* Whether KVM really runs a guest here, and QEMU may use it. */
G_GNUC_WARN_UNUSED_RESULT gboolean qemu_probe_kvm(const Arch *arch, GError **error);
