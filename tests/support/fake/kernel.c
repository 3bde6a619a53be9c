#include "tests/support/fake/kernel.h"

#include "host/arch/x86_64/x86_64.h"
#include "tests/support/fake/types.h"
#include "tests/support/test.h"

#define PAGE 4096ULL
#define RAM_BYTES (64ULL << 20)
#define TEXT 0xffffffff81000000ULL
#define HEAP 0xffff888000000000ULL
#define PERCPU 0xffffe8ff00000000ULL
#define PERCPU_BYTES (1ULL << 24)
#define ADDRESS_BITS 0x000ffffffffff000ULL

struct FakeKernel {
    FakeTypes *types;
    guint8 *ram;
    guint64 pages_taken;
    guint levels, cpu_count;
    guint64 root_phys;
    guint64 next_text, next_heap, next_percpu;
    GString *kallsyms;
    Target *target;
};

/* Hands out every other page, from the top down. */
static guint64 take_page(FakeKernel *fake)
{
    fake->pages_taken += 2;
    ck_assert_msg(fake->pages_taken * PAGE < RAM_BYTES, "the fake kernel is out of memory");
    return RAM_BYTES - fake->pages_taken * PAGE;
}

static guint64 *page_entry(FakeKernel *fake, guint64 addr)
{
    guint64 table = fake->root_phys;
    for (guint level = fake->levels;; level--) {
        guint64 *entry = (guint64 *)(fake->ram + table) + (addr >> (3 + 9 * level) & 511);
        if (level == 1)
            return entry;
        if (!*entry)
            *entry = take_page(fake) | 1;
        table = *entry & ADDRESS_BITS;
    }
}

/* Maps the page if it is not mapped yet. */
static guint64 physical(FakeKernel *fake, guint64 addr)
{
    guint64 *entry = page_entry(fake, addr);
    if (!*entry)
        *entry = take_page(fake) | 1;
    return (*entry & ADDRESS_BITS) + addr % PAGE;
}

static void map(FakeKernel *fake, guint64 addr, size_t size)
{
    for (guint64 page = addr - addr % PAGE; page < addr + size; page += PAGE)
        physical(fake, page);
}

static VirtAddr carve(FakeKernel *fake, guint64 *next, size_t size)
{
    guint64 addr = *next;
    *next += (size + 15) / 8 * 8;
    map(fake, addr, size);
    return virt(addr);
}

static void name(FakeKernel *fake, const char *symbol, VirtAddr addr)
{
    ck_assert_msg(!fake->target, "%s is declared after fake_target()", symbol);
    g_string_append_printf(fake->kallsyms, "%016" G_GINT64_MODIFIER "x T %s\n", addr.value, symbol);
}

FakeKernel *fake_kernel_new_paged(guint cpu_count, guint levels)
{
    FakeKernel *fake = test_keep(g_new(FakeKernel, 1));
    *fake = (FakeKernel){.types = fake_types_new(),
                         .ram = g_malloc0(RAM_BYTES),
                         .levels = levels,
                         .cpu_count = cpu_count,
                         .next_text = TEXT + 2 * PAGE,
                         .next_heap = HEAP,
                         .next_percpu = PAGE,
                         .kallsyms = g_string_new(NULL)};
    /* As in a real image, the top table lies as far from the text in RAM as in addresses. */
    guint64 text_phys = take_page(fake);
    fake->root_phys = text_phys + PAGE;
    *page_entry(fake, TEXT) = text_phys | 1;
    name(fake, "_text", virt(TEXT));
    name(fake, "init_top_pgt", virt(TEXT + PAGE));

    fake_write(fake, fake_symbol(fake, "nr_cpu_ids", 4), &cpu_count, 4);
    VirtAddr offsets = fake_symbol(fake, "__per_cpu_offset", 8 * cpu_count);
    for (guint cpu = 0; cpu < cpu_count; cpu++)
        fake_write(fake, virt_add(offsets, 8 * cpu), &(guint64){PERCPU + cpu * PERCPU_BYTES}, 8);
    fake_struct(fake, "list_head", "ptr next; ptr prev");
    return fake;
}

FakeKernel *fake_kernel_new(guint cpu_count)
{
    return fake_kernel_new_paged(cpu_count, 4);
}

void fake_struct(FakeKernel *fake, const char *type, const char *members)
{
    fake_types_add_struct(fake->types, type, members);
}

void fake_enum(FakeKernel *fake, const char *type, const char *enumerators)
{
    fake_types_add_enum(fake->types, type, enumerators);
}

VirtAddr fake_alloc(FakeKernel *fake, size_t size)
{
    return carve(fake, &fake->next_heap, size);
}

VirtAddr fake_new(FakeKernel *fake, const char *type)
{
    return fake_alloc(fake, fake_types_size(fake->types, type));
}

VirtAddr fake_string(FakeKernel *fake, const char *text)
{
    VirtAddr addr = fake_alloc(fake, strlen(text) + 1);
    fake_write(fake, addr, text, strlen(text) + 1);
    return addr;
}

VirtAddr fake_alloc_pages(FakeKernel *fake, guint count)
{
    guint64 addr = (fake->next_heap / PAGE + 1) * PAGE;
    map(fake, addr, count * PAGE);
    fake->next_heap = addr + (count + 1) * PAGE;
    return virt(addr);
}

VirtAddr fake_symbol(FakeKernel *fake, const char *symbol, size_t size)
{
    VirtAddr addr = carve(fake, &fake->next_text, size);
    name(fake, symbol, addr);
    return addr;
}

VirtAddr fake_percpu(G_GNUC_UNUSED FakeKernel *fake, VirtAddr addr, guint cpu)
{
    return virt_add(addr, PERCPU + cpu * PERCPU_BYTES);
}

VirtAddr fake_new_percpu(FakeKernel *fake, const char *type)
{
    size_t size = fake_types_size(fake->types, type);
    VirtAddr addr = virt(fake->next_percpu);
    fake->next_percpu += (size + 15) / 8 * 8;
    for (guint cpu = 0; cpu < fake->cpu_count; cpu++)
        map(fake, fake_percpu(fake, addr, cpu).value, size);
    return addr;
}

VirtAddr fake_percpu_symbol(FakeKernel *fake, const char *symbol, const char *type)
{
    VirtAddr addr = fake_new_percpu(fake, type);
    fake_types_add_percpu(fake->types, symbol, type);
    name(fake, symbol, addr);
    return addr;
}

Field fake_field(FakeKernel *fake, const char *type, const char *path)
{
    Field field = types_field(fake_types_get(fake->types), type, path);
    ck_assert_msg(field.present, "the fake %s has no %s", type, path);
    return field;
}

VirtAddr fake_member(FakeKernel *fake, VirtAddr base, const char *type, const char *path)
{
    return virt_add(base, fake_field(fake, type, path).offset);
}

void fake_write(FakeKernel *fake, VirtAddr addr, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        fake->ram[physical(fake, addr.value + i)] = ((const guint8 *)bytes)[i];
}

void fake_set(FakeKernel *fake, VirtAddr base, const char *type, const char *path, guint64 value)
{
    Field field = fake_field(fake, type, path);
    fake_write(fake, virt_add(base, field.offset), &value, MIN(field.size, sizeof(value)));
}

static VirtAddr pointer_at(FakeKernel *fake, VirtAddr addr)
{
    return virt(*(guint64 *)(fake->ram + physical(fake, addr.value)));
}

static void join(FakeKernel *fake, VirtAddr first, VirtAddr second)
{
    fake_write(fake, first, &second, 8);
    fake_write(fake, virt_add(second, 8), &first, 8);
}

void fake_list_init(FakeKernel *fake, VirtAddr head)
{
    join(fake, head, head);
}

void fake_list_append(FakeKernel *fake, VirtAddr head, VirtAddr link)
{
    join(fake, pointer_at(fake, virt_add(head, 8)), link);
    join(fake, link, head);
}

void fake_list_remove(FakeKernel *fake, VirtAddr link)
{
    join(fake, pointer_at(fake, virt_add(link, 8)), pointer_at(fake, link));
}

static gboolean read_ram(void *ram, G_GNUC_UNUSED guint range, guint64 offset, void *out,
                         size_t size, G_GNUC_UNUSED GError **error)
{
    memcpy(out, (guint8 *)ram + offset, size);
    return TRUE;
}

Target *fake_target(FakeKernel *fake)
{
    static const MemoryBackend backend = {.name = "fake", .read = read_ram};
    if (!fake->target) {
        g_autoptr(GError) error = NULL;
        name(fake, "_end", virt(fake->next_text));
        g_autoptr(GBytes) text = g_bytes_new(fake->kallsyms->str, fake->kallsyms->len);
        g_autoptr(GBytes) table = symbols_encode(text, virt(TEXT), &error);
        assert_no_error(error);
        g_autoptr(Symbols) symbols = symbols_new(table, virt(TEXT), NULL);
        TargetFacts facts = {
            .text = virt(TEXT), .text_phys = phys(physical(fake, TEXT)), .hz = 1000};
        Memory *memory = memory_new(&backend, fake->ram,
                                    &(MemoryRange){.start = phys(0), .size_bytes = RAM_BYTES}, 1);
        fake->target = target_new(&arch_x86_64, memory, types_bytes(fake_types_get(fake->types)),
                                  symbols, &facts, &error);
        assert_no_error(error);
    }
    address_space_invalidate(fake->target->space);
    return fake->target;
}
