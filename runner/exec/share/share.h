/* A host folder in the guest, over virtiofs or 9p. Read-only is enforced on the host, so that a
 * remount in the guest gains nothing: by a read-only mount under virtiofsd, or by QEMU's 9p. */
#pragma once

#include "runner/session/session.h"

typedef struct {
    char *host_path, *guest_path;      /* absolute */
    const struct Transport *transport; /* NULL until one is asked for or found to work */
    VmShare device;
    char *socket_folder, *socket;
    GPid daemon; /* virtiofsd, which dies with this process; or 0 */
    int log_fd;
} Share;

/* @text is "HOST" or "HOST:GUEST". @transport is "virtiofs", "9p", or NULL for the first of them
 * that the kernel and the host have. Starts nothing. */
Share *share_new(const char *text, gboolean writable, const char *transport, GError **error);
void share_free(Share *share);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Share, share_free)

/* Makes @share->device ready for the VM. Call it before any thread. */
G_GNUC_WARN_UNUSED_RESULT
gboolean share_serve(Share *share, const Kernel *kernel, GError **error);

/* Mounts it in the booted guest. */
G_GNUC_WARN_UNUSED_RESULT
gboolean share_mount(Share *share, Session *session, GError **error);

/* If virtiofsd has failed, adds what it said to @error. */
void share_explain(const Share *share, GError **error);

/* The host's path for a guest's path inside the share, or NULL. Free with g_free(). */
char *share_host_path(const Share *share, const char *guest_path);
