#include "host/arch/x86_64/x86_64.h"

#define PAGE_SHIFT 12
#define INDEX_BITS 9
#define ENTRY_PRESENT 0x01
#define ENTRY_HUGE 0x80
#define ENTRY_ADDRESS G_GUINT64_CONSTANT(0x000ffffffffff000)

static gboolean translate(Memory *memory, const Paging *paging, VirtAddr addr, Translation *out,
                          GError **error)
{
    guint top_bit = PAGE_SHIFT + INDEX_BITS * paging->levels - 1;
    guint64 high = addr.value >> top_bit;
    gboolean is_canonical = high == 0 || high == G_MAXUINT64 >> top_bit;
    guint64 table = paging->root.value;
    for (guint level = paging->levels; level > 0 && is_canonical; level--) {
        guint shift = PAGE_SHIFT + INDEX_BITS * (level - 1);
        guint64 index = addr.value >> shift & ((1 << INDEX_BITS) - 1);
        guint64 entry = 0;
        if (!memory_read(memory, phys(table + index * sizeof(entry)), &entry, sizeof(entry),
                         error)) {
            g_prefix_error(error, "translating " ADDR_FORMAT ": ", addr.value);
            return FALSE;
        }
        if (!(entry & ENTRY_PRESENT))
            break;
        table = entry & ENTRY_ADDRESS;
        if (level == 1 || (level <= 3 && (entry & ENTRY_HUGE))) {
            guint64 size = G_GUINT64_CONSTANT(1) << shift;
            *out = (Translation){.addr = phys((table & ~(size - 1)) | (addr.value & (size - 1))),
                                 .page_size = size};
            return TRUE;
        }
    }
    return host_fail(error, HOST_ERROR_FAULT, "address " ADDR_FORMAT " is not mapped", addr.value);
}

gboolean x86_64_probe_paging(Memory *memory, PhysAddr root, VirtAddr known, PhysAddr known_phys,
                             Paging *out, GError **error)
{
    for (guint levels = 4; levels <= 5; levels++) {
        Translation found;
        g_autoptr(GError) failure = NULL;
        *out = (Paging){
            .root = root, .levels = levels, .page_size = 1 << PAGE_SHIFT, .translate = translate};
        if (translate(memory, out, known, &found, &failure)) {
            if (found.addr.value == known_phys.value)
                return TRUE;
        } else if (failure->code != HOST_ERROR_FAULT) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
    }
    return host_fail(error, HOST_ERROR_CORRUPT,
                     "the page tables at " ADDR_FORMAT " do not map the kernel's text, with 4 "
                     "levels or with 5",
                     root.value);
}
