/* A guest's physical memory, behind a back end that its users cannot tell from another. */
#pragma once

#include "host/base/error.h"
#include "host/memory/address.h"

typedef struct Memory Memory;

typedef struct {
    PhysAddr start;
    guint64 size_bytes;
} MemoryRange;

typedef struct {
    const char *name;
    /* Copies all @size bytes at @offset of the range numbered @range, or fails. The request
     * always lies inside that range. */
    gboolean (*read)(void *state, guint range, guint64 offset, void *out, size_t size,
                     GError **error);
    /* Optional: the guest has run, so anything cached is stale. */
    void (*invalidate)(void *state);
    /* Optional: whether [@offset, @offset + @size) is known, without reading it, to be zeros. */
    gboolean (*is_blank)(void *state, guint range, guint64 offset, guint64 size);
    /* Optional: where the whole of that range lies in this process. */
    const guint8 *(*mapping)(void *state, guint range);
    GDestroyNotify free;
} MemoryBackend;

/* @ranges are the guest's RAM, sorted and disjoint; they are copied. Takes @state. */
Memory *memory_new(const MemoryBackend *backend, void *state, const MemoryRange *ranges,
                   guint range_count);
void memory_free(Memory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Memory, memory_free)

const char *memory_name(const Memory *memory);
const MemoryRange *memory_ranges(const Memory *memory, guint *count);

/* Reads all @size bytes or fails: there are no short reads. Outside RAM is HOST_ERROR_FAULT. */
G_GNUC_WARN_UNUSED_RESULT
gboolean memory_read(Memory *memory, PhysAddr addr, void *out, size_t size, GError **error);

/* TRUE when the bytes are known to be zeros. A reader of all RAM asks first, since reading a
 * page that the guest never touched makes the host allocate it. */
gboolean memory_is_blank(Memory *memory, PhysAddr addr, guint64 size);

/* @size is not 0. */
static inline gboolean bytes_are_zero(const guint8 *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* Where these bytes lie in this process, if the back end maps them all; otherwise NULL. They change
 * as the guest runs. */
const guint8 *memory_view(Memory *memory, PhysAddr addr, guint64 size);

/* A hint that the bytes at @view, which may be NULL, will soon be read. */
static inline void view_prefetch(const guint8 *view, size_t size)
{
    enum { CACHE_LINE = 64 };
    for (size_t done = 0; view && done < size;
         done += CACHE_LINE - (guintptr)(view + done) % CACHE_LINE)
        __builtin_prefetch(view + done);
}

void memory_invalidate(Memory *memory);
