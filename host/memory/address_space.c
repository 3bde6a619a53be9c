#include "host/memory/address_space.h"

#include <string.h>

#define CACHE_SLOTS 2048
#define HUGE_SLOTS 256
#define HUGE_SLOT_SHIFT 21

typedef struct {
    guint64 generation;
    guint64 start; /* of the page, which may be a huge one */
    guint64 size;
    guint64 phys_start;
    const guint8 *view; /* of all of it, or NULL */
} CachedPage;

struct AddressSpace {
    Memory *memory;
    Paging paging;
    guint page_shift;
    guint64 generation;
    /* Most of a walk falls in huge pages, which are tried first. */
    CachedPage huge[HUGE_SLOTS];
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

static inline CachedPage *huge_slot(AddressSpace *space, VirtAddr addr)
{
    return &space->huge[(addr.value >> HUGE_SLOT_SHIFT) % HUGE_SLOTS];
}

static const CachedPage *fill_slot(AddressSpace *space, CachedPage *page, VirtAddr addr,
                                   GError **error)
{
    Translation found;
    if (!space->paging.translate(space->memory, &space->paging, addr, &found, error))
        return NULL;
    guint64 offset = addr.value & (found.page_size - 1);
    *page = (CachedPage){.generation = space->generation,
                         .start = addr.value - offset,
                         .size = found.page_size,
                         .phys_start = found.addr.value - offset};
    page->view = memory_view(space->memory, phys(page->phys_start), page->size);
    if (found.page_size > space->paging.page_size)
        *huge_slot(space, addr) = *page;
    return page;
}

static inline const CachedPage *find_page(AddressSpace *space, VirtAddr addr, GError **error)
{
    if (covers(space, huge_slot(space, addr), addr))
        return huge_slot(space, addr);
    guint64 hash = (addr.value >> space->page_shift) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    CachedPage *page = &space->cache[(hash >> 40) % CACHE_SLOTS];
    return covers(space, page, addr) ? page : fill_slot(space, page, addr, error);
}

const guint8 *address_space_view(AddressSpace *space, VirtAddr addr, size_t size)
{
    const CachedPage *page = find_page(space, addr, NULL);
    return page && page->view && size <= page->size - (addr.value - page->start)
               ? page->view + (addr.value - page->start)
               : NULL;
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
    view_prefetch(address_space_view(space, addr, size), size);
}
