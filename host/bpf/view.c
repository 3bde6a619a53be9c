#include "host/bpf/private.h"

#include <linux/bpf.h>

#define BTF_BYTES_MAX (16 << 20) /* the kernel's own limit */
#define USED_MAPS_MAX 256
#define NODE_SLOTS_MAX 64
#define ID_BITS 32 /* above the shift of any node */
#define NODE_TAG 2
#define MARKER_MAX 4096

static const FieldSpec view_fields[] = {
    REQUIRED(BpfLayout, root, "idr", "idr_rt.xa_head"),
    REQUIRED(BpfLayout, base, "idr", "idr_base"),
    REQUIRED(BpfLayout, shift, "xa_node", "shift"),
    REQUIRED(BpfLayout, slots, "xa_node", "slots"),
    REQUIRED(BpfLayout, map, "bpf_map", ""),
    REQUIRED(BpfLayout, map_id, "bpf_map", "id"),
    REQUIRED(BpfLayout, map_name, "bpf_map", "name"),
    REQUIRED(BpfLayout, map_type, "bpf_map", "map_type"),
    REQUIRED(BpfLayout, key_size, "bpf_map", "key_size"),
    REQUIRED(BpfLayout, value_size, "bpf_map", "value_size"),
    REQUIRED(BpfLayout, max_entries, "bpf_map", "max_entries"),
    REQUIRED(BpfLayout, map_btf, "bpf_map", "btf"),
    REQUIRED(BpfLayout, key_type_id, "bpf_map", "btf_key_type_id"),
    REQUIRED(BpfLayout, value_type_id, "bpf_map", "btf_value_type_id"),
    REQUIRED(BpfLayout, btf_id, "btf", "id"),
    REQUIRED(BpfLayout, btf_data, "btf", "data"),
    REQUIRED(BpfLayout, btf_size, "btf", "data_size"),
    OPTIONAL(BpfLayout, btf_base, "btf", "base_btf"),
    OPTIONAL(BpfLayout, btf_is_kernels, "btf", "kernel_btf"),
};

typedef struct {
    Field type, length, code, code_bytes, aux, id, name, used_maps, used_map_count, bytecode, btf;
} ProgramLayout;

static const FieldSpec program_fields[] = {
    REQUIRED(ProgramLayout, type, "bpf_prog", "type"),
    REQUIRED(ProgramLayout, length, "bpf_prog", "len"),
    REQUIRED(ProgramLayout, code, "bpf_prog", "bpf_func"),
    REQUIRED(ProgramLayout, code_bytes, "bpf_prog", "jited_len"),
    REQUIRED(ProgramLayout, aux, "bpf_prog", "aux"),
    REQUIRED(ProgramLayout, id, "bpf_prog_aux", "id"),
    REQUIRED(ProgramLayout, name, "bpf_prog_aux", "name"),
    REQUIRED(ProgramLayout, used_maps, "bpf_prog_aux", "used_maps"),
    REQUIRED(ProgramLayout, used_map_count, "bpf_prog_aux", "used_map_cnt"),
    OPTIONAL(ProgramLayout, bytecode, "bpf_prog", "insnsi"),
    OPTIONAL(ProgramLayout, btf, "bpf_prog_aux", "btf"),
};

BpfView *bpf_view_new(Target *target, GError **error)
{
    BpfLayout layout;
    if (!LAYOUT_RESOLVE(target->types, view_fields, &layout, error))
        return NULL;
    BpfView *view = g_new0(BpfView, 1);
    view->target = target;
    view->layout = layout;
    view->types = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)types_free);
    return view;
}

void bpf_view_free(BpfView *view)
{
    if (!view)
        return;
    g_hash_table_unref(view->types);
    g_free(view->entries);
    g_free(view);
}

Target *bpf_view_target(const BpfView *view)
{
    return view->target;
}

/* An xarray's slot tells by its two low bits what it holds: 0 is an object, and 2 is a node unless
 * it is so small as to be a marker. */
static gboolean is_object(guint64 slot)
{
    return slot && (slot & 3) == 0;
}

static gboolean is_node(guint64 slot)
{
    return (slot & 3) == NODE_TAG && slot > MARKER_MAX;
}

typedef struct {
    Reader reader;
    const BpfLayout *layout;
    GArray *found; /* VirtAddr */
    guint nodes;
} IdrWalk;

static void walk_slot(IdrWalk *walk, guint64 slot, guint parent_shift)
{
    if (is_object(slot))
        g_array_append_val(walk->found, (VirtAddr){slot});
    if (!is_node(slot))
        return;

    VirtAddr node = virt(slot - NODE_TAG);
    guint shift = reader_uint(&walk->reader, node, walk->layout->shift);
    if (shift >= parent_shift || ++walk->nodes > BPF_OBJECTS_MAX ||
        walk->found->len > BPF_OBJECTS_MAX)
        reader_fail(&walk->reader, HOST_ERROR_CORRUPT,
                    "the table of BPF objects has a cycle, or more than %d entries",
                    BPF_OBJECTS_MAX);

    guint64 slots[NODE_SLOTS_MAX];
    guint count = MIN(walk->layout->slots.count, NODE_SLOTS_MAX);
    reader_bytes(&walk->reader, field_addr(node, walk->layout->slots), slots,
                 count * sizeof *slots);
    for (guint i = 0; i < count && !walk->reader.error; i++)
        walk_slot(walk, slots[i], shift);
}

static GArray *list_objects(const BpfView *view, const char *symbol, GError **error)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(VirtAddr));
    IdrWalk walk = {.reader = {.target = view->target}, .layout = &view->layout, .found = found};
    VirtAddr idr = reader_symbol(&walk.reader, symbol);
    walk_slot(&walk, reader_uint(&walk.reader, idr, view->layout.root), ID_BITS);
    return reader_check(&walk.reader, error) ? g_steal_pointer(&found) : NULL;
}

/* The object that @id would be in, which the caller must check; or 0. */
static VirtAddr find_object(Reader *reader, const BpfLayout *layout, const char *symbol, guint32 id)
{
    VirtAddr idr = reader_symbol(reader, symbol);
    guint32 index = id - reader_uint(reader, idr, layout->base);
    guint64 slot = reader_uint(reader, idr, layout->root);
    for (guint above = ID_BITS; is_node(slot);) {
        VirtAddr node = virt(slot - NODE_TAG);
        guint shift = reader_uint(reader, node, layout->shift);
        if (shift >= above || layout->slots.count == 0)
            return virt(0);
        slot = reader_uint(reader, node,
                           field_element(layout->slots, (index >> shift) % layout->slots.count));
        above = shift;
    }
    return virt(is_object(slot) ? slot : 0);
}

/* BPF_MAP_TYPE_PERCPU_HASH becomes "percpu_hash". */
static char *short_type_name(const Types *types, const char *enum_name, guint32 value)
{
    const char *name = types_enumerator_name(types, enum_name, value);
    const char *rest = name ? strstr(name, "_TYPE_") : NULL;
    return rest ? g_ascii_strdown(rest + strlen("_TYPE_"), -1) : g_strdup_printf("type %u", value);
}

void bpf_map_info_free(BpfMap *map)
{
    if (!map)
        return;
    g_free(map->name);
    g_free(map->type_name);
    g_free(map);
}

static BpfMap *read_map(Reader *reader, const BpfLayout *layout, VirtAddr addr)
{
    g_autofree char *copy = g_malloc(layout->map.size);
    reader_bytes(reader, addr, copy, layout->map.size);
    BpfMap *map = g_new(BpfMap, 1);
    *map = (BpfMap){
        .addr = addr,
        .id = field_get(copy, layout->map_id),
        .name = g_strndup(copy + layout->map_name.offset, layout->map_name.size),
        .type = field_get(copy, layout->map_type),
        .key_size = field_get(copy, layout->key_size),
        .value_size = field_get(copy, layout->value_size),
        .max_entries = field_get(copy, layout->max_entries),
        .btf = virt(field_get(copy, layout->map_btf)),
        .key_type_id = field_get(copy, layout->key_type_id),
        .value_type_id = field_get(copy, layout->value_type_id),
    };
    map->type_name = short_type_name(reader->target->types, "bpf_map_type", map->type);
    return map;
}

GPtrArray *bpf_view_maps(BpfView *view, GError **error)
{
    g_autoptr(GArray) found = list_objects(view, "map_idr", error);
    if (!found)
        return NULL;
    g_auto(Reader) reader = {.target = view->target};
    g_autoptr(GPtrArray) maps = g_ptr_array_new_with_free_func((GDestroyNotify)bpf_map_info_free);
    for (guint i = 0; i < found->len && !reader.error; i++)
        g_ptr_array_add(maps, read_map(&reader, &view->layout, g_array_index(found, VirtAddr, i)));
    return reader_check(&reader, error) ? g_steal_pointer(&maps) : NULL;
}

GArray *bpf_view_links(BpfView *view, GError **error)
{
    return list_objects(view, "link_idr", error);
}

BpfMap *bpf_view_map(BpfView *view, guint32 id, GError **error)
{
    g_auto(Reader) reader = {.target = view->target};
    VirtAddr addr = find_object(&reader, &view->layout, "map_idr", id);
    g_autoptr(BpfMap) map = addr.value ? read_map(&reader, &view->layout, addr) : NULL;
    if (!map || map->id != id)
        reader_fail(&reader, HOST_ERROR_MISSING, "there is no BPF map with id %u", id);
    return reader_check(&reader, error) ? g_steal_pointer(&map) : NULL;
}

const BpfMap *bpf_maps_find(const GPtrArray *maps, const char *name)
{
    guint64 id;
    gboolean is_id = g_ascii_string_to_unsigned(name, 10, 1, G_MAXUINT32, &id, NULL);
    for (guint i = maps->len; i-- > 0;) {
        const BpfMap *map = maps->pdata[i];
        if (is_id ? map->id == id
                  : strncmp(map->name, name, BPF_OBJ_NAME_LEN - 1) == 0 ||
                        (name[0] == '.' && g_str_has_suffix(map->name, name)))
            return map;
    }
    return NULL;
}

static void program_free(void *pointer)
{
    BpfProgram *program = pointer;
    g_free(program->name);
    g_free(program->type_name);
    g_array_unref(program->map_ids);
    g_free(program);
}

static BpfProgram *read_program(Reader *reader, const ProgramLayout *layout, Field map_id,
                                VirtAddr addr)
{
    VirtAddr aux = reader_pointer(reader, addr, layout->aux);
    BpfProgram *program = g_new(BpfProgram, 1);
    *program = (BpfProgram){
        .addr = addr,
        .id = reader_uint(reader, aux, layout->id),
        .name = reader_chars(reader, aux, layout->name),
        .type_name = short_type_name(reader->target->types, "bpf_prog_type",
                                     reader_uint(reader, addr, layout->type)),
        .instructions = reader_uint(reader, addr, layout->length),
        .bytecode = field_addr(addr, layout->bytecode),
        .btf = reader_pointer(reader, aux, layout->btf),
        .code = reader_pointer(reader, addr, layout->code),
        .code_bytes = reader_uint(reader, addr, layout->code_bytes),
        .map_ids = g_array_new(FALSE, FALSE, sizeof(guint32)),
    };

    VirtAddr maps = reader_pointer(reader, aux, layout->used_maps);
    guint count = reader_uint(reader, aux, layout->used_map_count);
    for (guint i = 0; i < MIN(count, USED_MAPS_MAX); i++) {
        VirtAddr map = virt(reader_u64(reader, virt_add(maps, i * sizeof(guint64))));
        guint32 id = reader_uint(reader, map, map_id);
        g_array_append_val(program->map_ids, id);
    }
    return program;
}

GPtrArray *bpf_view_programs(BpfView *view, GError **error)
{
    ProgramLayout layout;
    if (!LAYOUT_RESOLVE(view->target->types, program_fields, &layout, error))
        return NULL;
    g_autoptr(GArray) found = list_objects(view, "prog_idr", error);
    if (!found)
        return NULL;
    g_auto(Reader) reader = {.target = view->target};
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func(program_free);
    for (guint i = 0; i < found->len && !reader.error; i++)
        g_ptr_array_add(programs, read_program(&reader, &layout, view->layout.map_id,
                                               g_array_index(found, VirtAddr, i)));
    return reader_check(&reader, error) ? g_steal_pointer(&programs) : NULL;
}

const Types *bpf_view_btf(BpfView *view, VirtAddr btf)
{
    const BpfLayout *layout = &view->layout;
    g_auto(Reader) reader = {.target = view->target};
    void *id = GUINT_TO_POINTER(reader_uint(&reader, btf, layout->btf_id));
    Types *types = reader.error ? NULL : g_hash_table_lookup(view->types, id);
    guint64 size = types ? 0 : reader_uint(&reader, btf, layout->btf_size);
    if (size == 0 || size > BTF_BYTES_MAX)
        return types;

    void *raw = g_malloc(size);
    g_autoptr(GBytes) bytes = g_bytes_new_take(raw, size);
    if (!reader_bytes(&reader, reader_pointer(&reader, btf, layout->btf_data), raw, size))
        return NULL;
    types = reader_pointer(&reader, btf, layout->btf_base).value
                ? types_new_module(view->target->types, bytes, NULL)
                : types_new(bytes, NULL);
    if (types)
        g_hash_table_insert(view->types, id, types);
    return types;
}

const Types *bpf_view_types(BpfView *view, const BpfMap *map, GError **error)
{
    if (!map->btf.value || !map->value_type_id)
        return host_fail_null(error, HOST_ERROR_MISSING, "map %u was loaded without BTF", map->id);
    const Types *types = bpf_view_btf(view, map->btf);
    return types
               ? types
               : host_fail_null(error, HOST_ERROR_CORRUPT, "the BTF of map %u is damaged", map->id);
}

GPtrArray *bpf_view_all_types(BpfView *view)
{
    GPtrArray *all = g_ptr_array_new();
    g_autoptr(GArray) found = list_objects(view, "btf_idr", NULL);
    for (guint i = found ? found->len : 0; i-- > 0;) {
        g_auto(Reader) reader = {.target = view->target};
        VirtAddr btf = g_array_index(found, VirtAddr, i);
        gboolean is_vmlinux = reader_uint(&reader, btf, view->layout.btf_is_kernels) &&
                              !reader_pointer(&reader, btf, view->layout.btf_base).value;
        const Types *types = is_vmlinux ? NULL : bpf_view_btf(view, btf);
        if (types)
            g_ptr_array_add(all, (void *)types);
    }
    return all;
}
