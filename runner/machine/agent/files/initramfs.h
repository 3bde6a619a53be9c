#pragma once

#include "kernels/kernel.h"

/* The boot image for @kernel: an uncompressed cpio archive of the agent, busybox and the modules
 * that the agent needs. The same inputs give the same bytes. */
GBytes *initramfs_build(const Kernel *kernel, GError **error);

/* The names of the busybox applets that every guest has in /bin. Free with g_strfreev(). */
char **initramfs_applets(GError **error);

/* The programs that the agent stands in for, so that modules come from the host. Ends with NULL. */
extern const char *const initramfs_module_tools[];

/* Whether @program is the name of one of them, or its path in one of the system's folders. */
gboolean initramfs_is_module_tool(const char *program);
