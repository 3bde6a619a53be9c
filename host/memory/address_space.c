#include "host/memory/address_space.h"

#include <string.h>

#define CACHE_SLOTS 2048

typedef struct {
    guint64 generation;
    guint64 start; /* of the page, which may be a huge one */
    guint64 size;
    guint64 phys_start;
} CachedPage;

struct AddressSpace {
    Memory *memory;
    Paging paging;
    guint page_shift;
    guint64 generation;
    /* Most of a walk falls in a few huge pages, which are tried first. */
    CachedPage last_huge;
    CachedPage cache[CACHE_SLOTS];
};

AddressSpace *address_space_new(Memory *memory, const Paging *paging)
{
    AddressSpace *space = g_new0(AddressSpace, 1);
    space->memory = memory;
    space->paging = *paging;
    space->page_shift = g_bit_nth_lsf(space->paging.page_size, -1);
    space->generation = 1;
    return space;
}

void address_space_free(AddressSpace *space)
{
    g_free(space);
}

void address_space_invalidate(AddressSpace *space)
{
    space->generation++;
    memory_invalidate(space->memory);
}

static inline gboolean covers(const AddressSpace *space, const CachedPage *page, VirtAddr addr)
{
    return page->generation == space->generation && addr.value - page->start < page->size;
}

static inline const CachedPage *find_page(AddressSpace *space, VirtAddr addr, GError **error)
{
    if (covers(space, &space->last_huge, addr))
        return &space->last_huge;
    guint64 hash = (addr.value >> space->page_shift) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    CachedPage *page = &space->cache[(hash >> 40) % CACHE_SLOTS];
    if (covers(space, page, addr))
        return page;

    Translation found;
    if (!space->paging.translate(space->memory, &space->paging, addr, &found, error))
        return NULL;
    guint64 offset = addr.value & (found.page_size - 1);
    *page = (CachedPage){.generation = space->generation,
                         .start = addr.value - offset,
                         .size = found.page_size,
                         .phys_start = found.addr.value - offset};
    if (found.page_size > space->paging.page_size)
        space->last_huge = *page;
    return page;
}

gboolean address_space_translate(AddressSpace *space, VirtAddr addr, PhysAddr *out, GError **error)
{
    const CachedPage *page = find_page(space, addr, error);
    if (page)
        *out = phys(page->phys_start + (addr.value - page->start));
    return page != NULL;
}

gboolean address_space_read(AddressSpace *space, VirtAddr addr, void *out, size_t size,
                            GError **error)
{
    for (size_t done = 0; done < size;) {
        const CachedPage *page = find_page(space, virt_add(addr, done), error);
        if (!page)
            return FALSE;
        guint64 offset = addr.value + done - page->start;
        size_t part = MIN(size - done, page->size - offset);
        if (!memory_read(space->memory, phys(page->phys_start + offset), (guint8 *)out + done, part,
                         error))
            return FALSE;
        done += part;
    }
    return TRUE;
}

char *address_space_read_string(AddressSpace *space, VirtAddr addr, size_t max, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    while (text->len < max) {
        char chunk[256];
        VirtAddr at = virt_add(addr, text->len);
        size_t size = MIN(sizeof(chunk), max - text->len);
        size = MIN(size, space->paging.page_size - at.value % space->paging.page_size);
        if (!address_space_read(space, at, chunk, size, error))
            return NULL;
        size_t length = strnlen(chunk, size);
        g_string_append_len(text, chunk, length);
        if (length < size)
            break;
    }
    return g_string_free(g_steal_pointer(&text), FALSE);
}

void address_space_prefetch(AddressSpace *space, VirtAddr addr, size_t size)
{
    PhysAddr at;
    if (address_space_translate(space, addr, &at, NULL))
        memory_prefetch(space->memory, at, size);
}
