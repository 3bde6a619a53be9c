/* The `map` reader: the files behind the guest's RAM, mapped read-only. */
#pragma once

#include "host/memory/memory.h"

/* Where one range of RAM lies in its file. */
typedef struct {
    int fd;
    guint64 offset;
} MapSource;

/* @sources has an entry for each of @ranges. The descriptors stay the caller's. */
Memory *map_memory_new(const MemoryRange *ranges, const MapSource *sources, guint count,
                       GError **error);
