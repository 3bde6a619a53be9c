#pragma once

#include "kernels/kernel.h"
#include "runner/base/digest.h"

/* What a guest boots into: the agent, busybox and the modules that the agent needs. */
typedef struct Initramfs Initramfs;

/* Borrows @kernel. */
Initramfs *initramfs_new(const Kernel *kernel, GError **error);
void initramfs_free(Initramfs *initramfs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Initramfs, initramfs_free)

/* Adds all that the archive is made from. */
void initramfs_digest(const Initramfs *initramfs, Digest *digest);

/* An uncompressed cpio archive. The same inputs give the same bytes. */
GBytes *initramfs_pack(const Initramfs *initramfs, GError **error);

/* The names of the busybox applets that every guest has in /bin. Free with g_strfreev(). */
char **initramfs_applets(GError **error);

/* The programs that the agent stands in for, so that modules come from the host. Ends with NULL. */
extern const char *const initramfs_module_tools[];

/* Whether @program is the name of one of them, or its path in one of the system's folders. */
gboolean initramfs_is_module_tool(const char *program);
