/* A host folder in the guest, over virtiofs or 9p. Every limit is enforced on the host, so that a
 * remount in the guest, or another kernel, gains nothing. */
#pragma once

#include "host/vm/workspace/janitor.h"
#include "runner/machine/machine.h"
#include "runner/machine/share/view.h"

typedef struct {
    char *host_path, *guest_path;      /* absolute */
    const struct Transport *transport; /* NULL until one is asked for or found to work */
    VmShare device;
    ShareView *view;
    Janitor *janitor;
    char *folder;      /* temporary; it holds the next two */
    char *view_place;  /* an empty folder, but in the server's namespace */
    char *endpoint;    /* the socket or link that QEMU is given */
    GPid server;       /* virtiofsd, or what holds the view for 9p; or 0 */
    int log_fd;        /* the server's output */
    char *passed_over; /* why the transports before this one would not do */
} Share;

/* @text is "HOST" or "HOST:GUEST". @transport is "virtiofs", "9p", or NULL for the first of them
 * that works. Starts nothing. */
Share *share_new(const char *text, gboolean writable, const char *transport, GError **error);
void share_free(Share *share);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Share, share_free)

/* Makes @share->device ready for the VM. Call it before any thread. */
G_GNUC_WARN_UNUSED_RESULT
gboolean share_serve(Share *share, const Kernel *kernel, GError **error);

/* Mounts it in the booted guest. */
G_GNUC_WARN_UNUSED_RESULT
gboolean share_mount(Share *share, Machine *machine, GError **error);

/* If virtiofsd has failed, adds what it said to @error. */
void share_explain(const Share *share, GError **error);

/* The host's path for a guest's path inside the share, or NULL. Free with g_free(). */
char *share_host_path(const Share *share, const char *guest_path);

/* For share_serve(). The first starts virtiofsd in @share's view, once a trial has shown that it
 * answers there; both QEMU's old daemon in C and the one in Rust will do. The second gives QEMU,
 * which is the 9p server, a path to the view. Each fills in the share's server and device. */
G_GNUC_WARN_UNUSED_RESULT gboolean virtiofsd_start(Share *share, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean ninep_offer(Share *share, GError **error);
