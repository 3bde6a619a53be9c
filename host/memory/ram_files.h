/* The files behind a guest's RAM, to be written by physical address. QEMU learns nothing of a
 * write, so it keeps any code that it has translated from those bytes. */
#pragma once

#include "host/memory/map.h"

typedef struct {
    GArray *files;      /* descriptors (int), which the array closes */
    GArray *ranges;     /* MemoryRange */
    MapSource *sources; /* one for each range */
} RamFiles;

void ram_files_free(RamFiles *ram);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RamFiles, ram_files_free)

/* The bytes may span ranges. Outside RAM is HOST_ERROR_FAULT. Pages of zeros become holes. */
G_GNUC_WARN_UNUSED_RESULT
gboolean ram_files_write(const RamFiles *ram, PhysAddr addr, const void *bytes, size_t size,
                         GError **error);

/* A reader of the same RAM, which may outlive @ram. */
Memory *ram_files_map(const RamFiles *ram, GError **error);
