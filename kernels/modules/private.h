/* What the files behind set.h share. */
#pragma once

#include "kernels/modules/set.h"

struct ModuleSet {
    const Kernel *kernel;
    GHashTable *paths;     /* of the kernel's modules, by name */
    GHashTable *own_paths; /* of the user's, which come first */
    GHashTable *built_in;  /* names */
    GStrv aliases;         /* "NAME PATTERN" each; NULL until they are needed */
};

/* "virtio_blk" for both "virtio-blk" and "kernel/drivers/block/virtio_blk.ko.xz". */
char *module_name(const char *path);

/* Returns the decompressed module, and puts the "key=value" strings of its .modinfo in @fields. */
GBytes *module_read(const char *path, GStrv *fields, GError **error);
