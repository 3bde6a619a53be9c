/* What the server's files share. */
#pragma once

#include "host/vm/workspace/janitor.h"
#include "runner/machine/share/share.h"
#include "runner/machine/share/view.h"

typedef struct {
    const char *name; /* also the file system's */
    gboolean (*serve)(ShareServer *server, GError **error);
    const char *kernel_options[3], *modules[3];
} Transport;

struct ShareServer {
    const Layout *layout;
    const Arch *arch;
    const Transport *transport;
    VmShare device;
    ShareView *view;
    Janitor *janitor;
    char *folder;       /* temporary; it holds the view's place, the copies and the endpoints */
    char *view_place;   /* an empty folder, but in the server's namespace */
    GPtrArray *sources; /* for each export, the host's folder or the copy of it */
    GPid pid;           /* of virtiofsd, or of what holds the view for 9p; or 0 */
    int log_fd;         /* its output */
    char **daemon_argv;
    char *daemon_variable; /* or NULL */
    char *note;
    char **modules;
    GThread *copier; /* returns a GError, or NULL */
};

/* The first starts virtiofsd in the view, once a trial has shown that it answers there; both QEMU's
 * old daemon in C and the one in Rust will do. The second gives QEMU, which is the 9p server, a
 * path to each export. Each fills in the server's pid and device. */
G_GNUC_WARN_UNUSED_RESULT gboolean virtiofsd_start(ShareServer *server, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean ninep_offer(ShareServer *server, GError **error);

/* A daemon serves one connection, so each plugging takes a new one. */
G_GNUC_WARN_UNUSED_RESULT gboolean virtiofsd_restart(ShareServer *server, GError **error);

/* Plugs in the virtiofs device, and adds to @batch what makes the guest's driver take it. */
G_GNUC_WARN_UNUSED_RESULT
gboolean share_server_plug(const ShareServer *server, Vm *vm, Agent *agent, AgentBatch *batch,
                           GError **error);

G_GNUC_WARN_UNUSED_RESULT gboolean share_server_finish_copies(ShareServer *server, GError **error);
