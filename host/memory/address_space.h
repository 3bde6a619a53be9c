/* The kernel's virtual addresses, translated with its own page tables. */
#pragma once

#include "host/memory/memory.h"

typedef struct {
    PhysAddr addr;     /* what the virtual address translates to */
    guint64 page_size; /* of the page that maps it, which may be a huge one */
} Translation;

/* A set of page tables, as the guest's architecture has probed them. */
typedef struct Paging Paging;
struct Paging {
    PhysAddr root; /* the top table */
    guint levels;
    guint64 page_size; /* the smallest */
    gboolean (*translate)(Memory *memory, const Paging *paging, VirtAddr addr, Translation *out,
                          GError **error);
};

typedef struct AddressSpace AddressSpace;

/* Borrows @memory. */
AddressSpace *address_space_new(Memory *memory, const Paging *paging);
void address_space_free(AddressSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressSpace, address_space_free)

/* Forgets cached translations and memory. Call it whenever the guest has run. */
void address_space_invalidate(AddressSpace *space);

G_GNUC_WARN_UNUSED_RESULT
gboolean address_space_translate(AddressSpace *space, VirtAddr addr, PhysAddr *out, GError **error);

/* Reads all @size bytes or fails, at any alignment and across pages. */
G_GNUC_WARN_UNUSED_RESULT
gboolean address_space_read(AddressSpace *space, VirtAddr addr, void *out, size_t size,
                            GError **error);

/* The same bytes in place, as memory_view() gives them. NULL says nothing against the address: they
 * may span two pages, and must then be read. */
const guint8 *address_space_view(AddressSpace *space, VirtAddr addr, size_t size);

/* Reads the NUL-terminated string at @addr, cut to @max bytes. Never touches a page past the
 * terminator. The bytes are the guest's: escape them before showing them. Free with g_free(). */
G_GNUC_WARN_UNUSED_RESULT
char *address_space_read_string(AddressSpace *space, VirtAddr addr, size_t max, GError **error);

/* A hint that the bytes will soon be read. A bad address is ignored. */
void address_space_prefetch(AddressSpace *space, VirtAddr addr, size_t size);
