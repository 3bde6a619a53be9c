#include "host/vm/qemu/module/stale.h"

#include "host/vm/qemu/module/internals.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only dropping all code frees the room of what has been dropped before. */
#define RESETS_PER_FLUSH 32

typedef struct QemuRamBlock QemuRamBlock;
typedef void StateHandler(void *data, bool running, int state);

typedef struct {
    void (*on_state_change)(StateHandler *handler, void *data);
    QemuCpu *(*get_cpu)(int index);
    void (*drop_all_code)(QemuCpu *cpu);
    int (*for_each_block)(int (*visit)(QemuRamBlock *block, void *data), void *data);
    int (*block_fd)(QemuRamBlock *block);
    char *(*block_bytes)(QemuRamBlock *block);
    void *(*find_region)(void *bytes, uint64_t *offset);
    void (*hold_region)(void *region);
    /* What a device calls after it has written to RAM. It lets go of the region. */
    void (*end_access)(void *space, void *bytes, uint64_t size, bool wrote, uint64_t written);
    void *space;

    int list;
    guint resets;
    GArray *ranges;
    guint ranges_dropped;
} StaleCode;

#define AT(member) offsetof(StaleCode, member)

static const QemuFunction functions[] = {
    {.slot = AT(on_state_change), .name = "qemu_add_vm_change_state_handler"},
    {.slot = AT(get_cpu), .name = "qemu_get_cpu"},
    {.slot = AT(drop_all_code), .name = "queue_tb_flush", .older_name = "tb_flush"},
    {.slot = AT(for_each_block), .name = "qemu_ram_foreach_block"},
    {.slot = AT(block_fd), .name = "qemu_ram_get_fd"},
    {.slot = AT(block_bytes), .name = "qemu_ram_get_host_addr"},
    {.slot = AT(find_region), .name = "memory_region_from_host"},
    {.slot = AT(hold_region), .name = "memory_region_ref"},
    {.slot = AT(end_access), .name = "address_space_unmap"},
    {.slot = AT(space), .name = "address_space_memory"},
};

static int drop_code_in_block(QemuRamBlock *block, void *data)
{
    StaleCode *stale = data;
    struct stat file;
    if (fstat(stale->block_fd(block), &file) != 0)
        return 0;
    for (guint i = 0; i < stale->ranges->len; i++) {
        const StaleRange *range = &g_array_index(stale->ranges, StaleRange, i);
        if (range->inode != file.st_ino)
            continue;
        char *bytes = stale->block_bytes(block) + range->offset;
        stale->hold_region(stale->find_region(bytes, &(uint64_t){0}));
        stale->end_access(stale->space, bytes, range->size, true, range->size);
        stale->ranges_dropped++;
    }
    return 0;
}

/* No vCPU runs before this has returned, and none before it has done its queued work. */
static void drop_stale_code(void *data, bool running, G_GNUC_UNUSED int state)
{
    StaleCode *stale = data;
    off_t size = running ? lseek(stale->list, 0, SEEK_END) : 0;
    if (size == 0)
        return;
    g_array_set_size(stale->ranges, MAX(size, 0) / sizeof(StaleRange));
    ssize_t got =
        pread(stale->list, stale->ranges->data, stale->ranges->len * sizeof(StaleRange), 0);
    if (size < 0 || got != size || ftruncate(stale->list, 0) != 0)
        qemu_give_up("cannot read the list of changed RAM");
    stale->ranges_dropped = 0;
    stale->for_each_block(drop_code_in_block, stale);
    if (stale->ranges_dropped != stale->ranges->len || ++stale->resets % RESETS_PER_FLUSH == 0)
        stale->drop_all_code(stale->get_cpu(0));
}

/* The start of a VMStateDescription, from QEMU 7.0 to 10.1. */
typedef struct {
    const char *name;
    int flags, version, least_version, priority;
    int (*before_load)(void *cpu);
    int (*after_load)(void *cpu, int version);
    int (*before_save)(void *cpu);
} CpuDescription;

/* All else that the original does is to clear a flag that no QEMU since 2009 sets. */
static int forget_mappings(void *cpu, G_GNUC_UNUSED int version)
{
    void (*flush)(QemuCpu *);
    *(void **)&flush = qemu_find_symbol("tlb_flush");
    flush(cpu);
    return 0;
}

/* A QEMU that has tb_flush() calls it whenever it loads a CPU. If it goes on doing so, a reset is
 * only slower. */
static void keep_code_at_loads(void)
{
    CpuDescription *cpu = qemu_find_symbol("vmstate_cpu_common");
    if (!cpu || !qemu_find_symbol("tb_flush") || !qemu_find_symbol("tlb_flush") ||
        cpu->version != 1 || cpu->least_version != 1 || cpu->priority != 0 || !cpu->before_load ||
        !cpu->after_load || cpu->before_save)
        return;
    size_t page_size = sysconf(_SC_PAGESIZE);
    char *slot = (char *)&cpu->after_load;
    if (mprotect(slot - (uintptr_t)slot % page_size, page_size, PROT_READ | PROT_WRITE) == 0)
        cpu->after_load = forget_mappings;
}

void stale_code_start(void)
{
    static StaleCode stale;
    if (!qemu_try_functions(&stale, functions, G_N_ELEMENTS(functions)))
        return;
    stale.list = memfd_create(STALE_LIST_NAME, MFD_CLOEXEC);
    if (stale.list < 0)
        return;
    stale.ranges = g_array_new(FALSE, FALSE, sizeof(StaleRange));
    keep_code_at_loads();
    stale.on_state_change(drop_stale_code, &stale);
}
