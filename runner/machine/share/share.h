/* Serves the folders of a layout to a guest, over virtiofs or 9p. Every limit is enforced on the
 * host, so that a remount in the guest, or another kernel, gains nothing. */
#pragma once

#include "host/vm/vm.h"
#include "kernels/kernel.h"
#include "runner/machine/agent/agent.h"
#include "runner/machine/layout/layout.h"

typedef struct ShareServer ShareServer;

/* Whether @name is a transport's. The error is RUNNER_ERROR_USAGE. */
G_GNUC_WARN_UNUSED_RESULT gboolean share_check_transport(const char *name, GError **error);

/* Starts the server, over @transport or, if that is NULL, over the first that works. Borrows
 * @layout. */
ShareServer *share_server_new(const Layout *layout, const char *transport, const Kernel *kernel,
                              GError **error);
void share_server_free(ShareServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ShareServer, share_server_free)

const VmShare *share_server_device(const ShareServer *server);

/* The modules that the guest needs before it can mount. Ends with NULL. */
const char *const *share_server_modules(const ShareServer *server);

/* Which transport is in use, and why, if it is not the first; or NULL. */
const char *share_server_note(const ShareServer *server);

/* Starts to copy the exports that are public_only, in a thread, to have them by the mount. */
void share_server_start_copies(ShareServer *server);

/* Shows the device to a guest that has just booted and has its modules, and takes it away again. */
G_GNUC_WARN_UNUSED_RESULT
gboolean share_server_introduce(ShareServer *server, Vm *vm, Agent *agent, GError **error);

/* Mounts the exports out of the way, in a guest that has been through that. A failure leaves the
 * guest's own files as they were. */
G_GNUC_WARN_UNUSED_RESULT
gboolean share_server_mount(ShareServer *server, Vm *vm, Agent *agent, GError **error);

/* Then moves each to its place. */
G_GNUC_WARN_UNUSED_RESULT
gboolean share_server_place(const ShareServer *server, Agent *agent, GError **error);

/* If virtiofsd has failed, adds what it said to @error. */
void share_server_explain(const ShareServer *server, GError **error);
