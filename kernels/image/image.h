/* Takes a boot image, such as a bzImage, or a vmlinux apart. */
#pragma once

#include "host/kernel/arch.h"

typedef struct {
    char *release;
    char *build_id;   /* or NULL */
    GBytes *bootable; /* the boot image, or the vmlinux without what is not loaded */
    GBytes *unpacked; /* what the boot image unpacks to; NULL for a vmlinux */
    GBytes *btf;
    GBytes *config; /* from CONFIG_IKCONFIG; or NULL */
} KernelImage;

/* Fails with HOST_ERROR_INVALID, naming the cause, for any @file that coldread cannot boot and
 * read. The caller adds the file's name. */
KernelImage *kernel_image_parse(GBytes *file, GError **error);

void kernel_image_free(KernelImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelImage, kernel_image_free)

/* Whether @file is a boot image, and not a vmlinux; and the vmlinux inside such a @file. */
gboolean kernel_image_is_packed(const ArchImage *format, GBytes *file);
GBytes *kernel_image_unpack(const ArchImage *format, GBytes *file, GError **error);
