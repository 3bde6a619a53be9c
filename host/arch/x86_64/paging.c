#include "host/arch/x86_64/x86_64.h"

#include "host/kernel/target.h"

#define PAGE_SHIFT 12
#define INDEX_BITS 9
#define TABLE_ENTRIES (1 << INDEX_BITS)
#define MAX_MAPPINGS (1 << 22)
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
        guint64 index = addr.value >> shift & (TABLE_ENTRIES - 1);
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

typedef struct {
    const Target *target;
    /* espfix and KASAN reach a few tables many thousands of times, and damage can make a circle. */
    GHashTable *seen;
    GArray *mappings;
} TableWalk;

static void add_mapping(GArray *mappings, Mapping next)
{
    Mapping *last = mappings->len ? &g_array_index(mappings, Mapping, mappings->len - 1) : NULL;
    if (last && last->virt.value + last->size_bytes == next.virt.value &&
        last->phys.value + last->size_bytes == next.phys.value)
        last->size_bytes += next.size_bytes;
    else if (mappings->len < MAX_MAPPINGS)
        g_array_append_val(mappings, next);
}

static void walk_table(const TableWalk *walk, guint64 table, guint level, guint64 base)
{
    guint64 entries[TABLE_ENTRIES];
    if (!g_hash_table_add(walk->seen, GSIZE_TO_POINTER(table)) ||
        !memory_read(walk->target->memory, phys(table), entries, sizeof entries, NULL))
        return;
    guint64 size = G_GUINT64_CONSTANT(1) << (PAGE_SHIFT + INDEX_BITS * (level - 1));
    guint first = level == walk->target->paging.levels ? TABLE_ENTRIES / 2 : 0;
    for (guint i = first; i < TABLE_ENTRIES; i++) {
        guint64 below = entries[i] & ENTRY_ADDRESS, addr = base + i * size;
        if (!(entries[i] & ENTRY_PRESENT))
            continue;
        if (level == 1 || (level <= 3 && (entries[i] & ENTRY_HUGE)))
            add_mapping(walk->mappings, (Mapping){.virt = virt(addr),
                                                  .phys = phys(below & ~(size - 1)),
                                                  .size_bytes = size});
        else
            walk_table(walk, below, level - 1, addr);
    }
}

GArray *x86_64_list_mappings(const Target *target)
{
    const Paging *paging = &target->paging;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    TableWalk walk = {
        .target = target, .seen = seen, .mappings = g_array_new(FALSE, FALSE, sizeof(Mapping))};
    walk_table(&walk, paging->root.value, paging->levels,
               G_MAXUINT64 << (PAGE_SHIFT + INDEX_BITS * paging->levels));
    return walk.mappings;
}
