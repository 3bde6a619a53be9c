#include "host/memory/memory.h"

struct Memory {
    const MemoryBackend *backend;
    void *state;
    MemoryRange *ranges;
    guint range_count;
};

Memory *memory_new(const MemoryBackend *backend, void *state, const MemoryRange *ranges,
                   guint range_count)
{
    Memory *memory = g_new(Memory, 1);
    *memory = (Memory){.backend = backend,
                       .state = state,
                       .ranges = g_memdup2(ranges, range_count * sizeof(*ranges)),
                       .range_count = range_count};
    return memory;
}

void memory_free(Memory *memory)
{
    if (memory->backend->free)
        memory->backend->free(memory->state);
    g_free(memory->ranges);
    g_free(memory);
}

const char *memory_name(const Memory *memory)
{
    return memory->backend->name;
}

const MemoryRange *memory_ranges(const Memory *memory, guint *count)
{
    *count = memory->range_count;
    return memory->ranges;
}

typedef struct {
    guint range;
    guint64 offset;
    guint64 left; /* to the end of the range; 0 if the address is not RAM */
} RangeOffset;

static inline RangeOffset locate(const Memory *memory, PhysAddr addr)
{
    for (guint i = memory->range_count; i-- > 0;) {
        guint64 offset = addr.value - memory->ranges[i].start.value;
        if (offset < memory->ranges[i].size_bytes)
            return (RangeOffset){
                .range = i, .offset = offset, .left = memory->ranges[i].size_bytes - offset};
    }
    return (RangeOffset){0};
}

gboolean memory_read(Memory *memory, PhysAddr addr, void *out, size_t size, GError **error)
{
    for (size_t done = 0; done < size;) {
        RangeOffset place = locate(memory, phys(addr.value + done));
        if (!place.left)
            return host_fail(error, HOST_ERROR_FAULT, "physical address " ADDR_FORMAT " is not RAM",
                             addr.value + done);
        size_t part = MIN(size - done, place.left);
        if (!memory->backend->read(memory->state, place.range, place.offset, (guint8 *)out + done,
                                   part, error))
            return FALSE;
        done += part;
    }
    return TRUE;
}

gboolean memory_is_blank(Memory *memory, PhysAddr addr, guint64 size)
{
    RangeOffset place = locate(memory, addr);
    return memory->backend->is_blank && place.left && size <= place.left &&
           memory->backend->is_blank(memory->state, place.range, place.offset, size);
}

const guint8 *memory_view(Memory *memory, PhysAddr addr, guint64 size)
{
    RangeOffset place = locate(memory, addr);
    return memory->backend->mapping && place.left && size <= place.left
               ? memory->backend->mapping(memory->state, place.range) + place.offset
               : NULL;
}

void memory_invalidate(Memory *memory)
{
    if (memory->backend->invalidate)
        memory->backend->invalidate(memory->state);
}
