#include "host/bpf/arena.h"
#include "host/bpf/private.h"

#include <linux/bpf.h>

#define ARENA_SPAN_BYTES (G_GUINT64_CONSTANT(1) << 32)
#define INSTRUCTIONS_MAX (1 << 21)
#define GLOBALS_SECTION ".addr_space.1"

typedef struct {
    Field map, start, end, area, area_start, area_size;
} ArenaLayout;

static const FieldSpec arena_fields[] = {
    REQUIRED(ArenaLayout, map, "bpf_arena", "map"),
    REQUIRED(ArenaLayout, start, "bpf_arena", "user_vm_start"),
    REQUIRED(ArenaLayout, end, "bpf_arena", "user_vm_end"),
    REQUIRED(ArenaLayout, area, "bpf_arena", "kern_vm"),
    REQUIRED(ArenaLayout, area_start, "vm_struct", "addr"),
    REQUIRED(ArenaLayout, area_size, "vm_struct", "size"),
};

gboolean bpf_arena_open(BpfView *view, const BpfMap *map, BpfArena *out, GError **error)
{
    ArenaLayout layout;
    if (!LAYOUT_RESOLVE(view->target->types, arena_fields, &layout, error))
        return FALSE;
    g_auto(Reader) reader = {.target = view->target};
    VirtAddr arena = field_container(map->addr, layout.map);
    VirtAddr area = reader_pointer(&reader, arena, layout.area);
    /* The kernel's range has equal guards on both sides, and then vmalloc's own page. */
    guint64 guard_bytes = (reader_uint(&reader, area, layout.area_size) - ARENA_SPAN_BYTES) / 2;
    guard_bytes -= guard_bytes % view->target->paging.page_size;
    out->start = reader_pointer(&reader, arena, layout.start);
    out->end = reader_pointer(&reader, arena, layout.end);
    out->kernel_start = virt_add(reader_pointer(&reader, area, layout.area_start), guard_bytes);
    return reader_check(&reader, error);
}

static gboolean holds(const BpfArena *arena, guint64 addr)
{
    return addr >= arena->start.value && addr < arena->end.value;
}

static VirtAddr find_arena(BpfView *view, guint64 pointer, BpfArena *arena)
{
    g_autoptr(GPtrArray) maps = pointer ? bpf_view_maps(view, NULL) : NULL;
    for (guint i = maps ? maps->len : 0; i-- > 0;) {
        const BpfMap *map = maps->pdata[i];
        if (map->type != BPF_ARENA_MAP_TYPE || !bpf_arena_open(view, map, arena, NULL))
            continue;
        guint64 high_bits = arena->start.value - arena->start.value % ARENA_SPAN_BYTES;
        guint64 forms[] = {pointer, high_bits + pointer,
                           high_bits + (pointer - arena->kernel_start.value)};
        for (guint form = 0; form < G_N_ELEMENTS(forms); form++)
            if (holds(arena, forms[form]))
                return virt(forms[form]);
    }
    return virt(0);
}

VirtAddr bpf_arena_pointer(BpfView *view, guint64 pointer)
{
    return find_arena(view, pointer, &(BpfArena){0});
}

VirtAddr bpf_memory_kernel_address(BpfView *view, VirtAddr addr)
{
    PhysAddr mapped;
    BpfArena arena;
    if (address_space_translate(view->target->space, addr, &mapped, NULL) ||
        !find_arena(view, addr.value, &arena).value || !holds(&arena, addr.value))
        return addr;
    return virt_add(arena.kernel_start, addr.value % ARENA_SPAN_BYTES);
}

gboolean bpf_memory_read(BpfView *view, VirtAddr addr, void *out, size_t size, GError **error)
{
    AddressSpace *space = view->target->space;
    g_autoptr(GError) failure = NULL;
    if (address_space_read(space, addr, out, size, &failure))
        return TRUE;
    BpfArena arena;
    if (!find_arena(view, addr.value, &arena).value || !holds(&arena, addr.value)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    return (size <= arena.end.value - addr.value &&
            address_space_read(space, virt_add(arena.kernel_start, addr.value % ARENA_SPAN_BYTES),
                               out, size, NULL)) ||
           host_fail(error, HOST_ERROR_FAULT,
                     "the %zu bytes at " ADDR_FORMAT " are not in allocated pages of their arena",
                     size, addr.value);
}

/* Whether the verifier has given @program the address of anything from @low up to @high. */
static gboolean refers_to(Target *target, const BpfProgram *program, VirtAddr low, VirtAddr high)
{
    g_auto(Reader) reader = {.target = target};
    guint count = MIN(program->instructions, INSTRUCTIONS_MAX);
    g_autofree struct bpf_insn *code = g_new(struct bpf_insn, count + 1);
    reader_bytes(&reader, program->bytecode, code, count * sizeof *code);
    for (guint i = 0; i + 1 < count; i++) {
        guint64 constant = (guint64)(guint32)code[i + 1].imm << 32 | (guint32)code[i].imm;
        if (code[i].code == (BPF_LD | BPF_IMM | BPF_DW) && constant >= low.value &&
            constant < high.value)
            return TRUE;
    }
    return FALSE;
}

gboolean bpf_arena_find_globals(BpfView *view, const BpfMap *map, const Types **types,
                                guint32 *section, VirtAddr *addr, GError **error)
{
    BpfArena arena;
    g_autoptr(GPtrArray) programs =
        bpf_arena_open(view, map, &arena, error) ? bpf_view_programs(view, error) : NULL;
    guint64 page_bytes = view->target->paging.page_size;
    gboolean found = FALSE;
    for (guint i = 0; programs && i < programs->len; i++) {
        const BpfProgram *program = programs->pdata[i];
        gboolean uses_it = FALSE;
        for (guint m = 0; m < program->map_ids->len; m++)
            uses_it |= g_array_index(program->map_ids, guint32, m) == map->id;
        const Types *own = uses_it ? bpf_view_btf(view, program->btf) : NULL;
        guint32 id = own ? types_find(own, BTF_KIND_DATASEC, GLOBALS_SECTION) : 0;
        if (!id)
            continue;
        /* Some versions of libbpf put them in the first pages, and others in the last. */
        guint64 pages = (type_size(own, id) + page_bytes - 1) / page_bytes;
        VirtAddr last_pages = virt_sub(arena.end, pages * page_bytes);
        gboolean at_end = refers_to(view->target, program, last_pages, arena.end);
        *types = own;
        *section = id;
        *addr = at_end ? last_pages : arena.start;
        found = TRUE;
        if (at_end)
            break;
    }
    return found;
}
