/* What the host offers: a QEMU, an account to run it under, and perhaps KVM. */
#pragma once

#include "host/base/error.h"

#include <sys/types.h>

/* $COLDREAD_QEMU, or the one in PATH. Free it with g_free(). */
char *qemu_find(GError **error);

/* The first line of what that QEMU says of its version. Free it with g_free(). */
char *qemu_version(GError **error);

/* Before 8.0, TCG's cmpxchg16b can leave an operand of the instruction before it in the flags. An
 * interrupt just then crashes a healthy kernel, whose allocator uses that instruction. Hiding it
 * from the guest is no way out: kmalloc_nolock(), and so BPF's timers, would always fail. */
gboolean qemu_corrupts_flags(void);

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
G_GNUC_WARN_UNUSED_RESULT gboolean qemu_probe_kvm(GError **error);
