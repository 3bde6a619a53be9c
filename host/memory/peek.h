/* The `peek` reader: a cache in front of a call that is slow however little it fetches. */
#pragma once

#include "host/memory/memory.h"

#define PEEK_BLOCK_BYTES (64 * 1024)
#define PEEK_MAX_BYTES (4 * 1024 * 1024)

/* Fetches all @size bytes, at most PEEK_MAX_BYTES, or fails. */
typedef gboolean (*PeekFetch)(void *data, PhysAddr addr, void *out, size_t size, GError **error);

Memory *peek_memory_new(const MemoryRange *ranges, guint count, PeekFetch fetch, void *data);
