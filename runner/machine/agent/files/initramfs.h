#pragma once

#include "kernels/kernel.h"

/* The boot image for @kernel: an uncompressed cpio archive of the agent, busybox and the modules
 * that the agent needs. The same inputs give the same bytes. */
GBytes *initramfs_build(const Kernel *kernel, GError **error);

/* The names of the busybox applets that every guest has in /bin. Free with g_strfreev(). */
char **initramfs_applets(GError **error);
