#include "host/bpf/globals.h"
#include "host/bpf/entries.h"
#include "host/bpf/private.h"
#include "host/btf/value_parts.h"

#include <linux/bpf.h>

#define GLOBAL_BYTES_MAX (64 << 20)

/* A value whose bytes have not been read. */
typedef struct {
    VirtAddr addr;
    TypedValue value;
} GlobalLocation;

void bpf_global_free(BpfGlobal *global)
{
    if (!global)
        return;
    g_free(global->name);
    g_free((void *)global->value.bytes);
    g_free(global);
}

static BpfGlobal *global_new(const char *name, const BpfMap *map, const GlobalLocation *place)
{
    BpfGlobal *global = g_new(BpfGlobal, 1);
    *global = (BpfGlobal){
        .name = g_strdup(name), .map_id = map->id, .addr = place->addr, .value = place->value};
    global->value.size = value_parts(&place->value).value.size;
    return global;
}

/* FALSE, with no error, if @map is not a data section. */
static gboolean open_section(BpfView *view, const BpfMap *map, GlobalLocation *section,
                             GError **error)
{
    if (map->type != BPF_MAP_TYPE_ARRAY || map->max_entries != 1 || !map->value_type_id ||
        map->key_type_id)
        return FALSE;
    const Types *types = bpf_view_types(view, map, error);
    section->value =
        (TypedValue){.types = types, .type_id = map->value_type_id, .size = map->value_size};
    return types && type_kind(types, map->value_type_id) == BTF_KIND_DATASEC &&
           bpf_entries_locate(view, map, 0, 0, &section->addr, error);
}

static GlobalLocation part_of(const GlobalLocation *whole, const ValueParts *parts, guint index,
                              const char **name)
{
    gsize offset;
    TypedValue value = value_part(parts, index, name, &offset);
    return (GlobalLocation){.addr = virt_add(whole->addr, offset), .value = value};
}

/* Variables that overlapped could add up to any size, and each gets a copy when it is read. */
static void add_variables(GPtrArray *globals, const BpfMap *map, const GlobalLocation *section,
                          GError **error)
{
    ValueParts parts = value_parts(&section->value);
    guint64 total_bytes = 0;
    for (guint i = 0; i < parts.count; i++) {
        const char *name;
        GlobalLocation place = part_of(section, &parts, i, &name);
        BpfGlobal *global = global_new(name, map, &place);
        total_bytes += global->value.size;
        g_ptr_array_add(globals, global);
    }
    if (total_bytes > map->value_size)
        g_set_error(error, HOST_ERROR, HOST_ERROR_CORRUPT, "the variables of map %u overlap",
                    map->id);
}

GPtrArray *bpf_globals_list(BpfView *view, const GPtrArray *maps, GError **error)
{
    g_autoptr(GPtrArray) globals = g_ptr_array_new_with_free_func((GDestroyNotify)bpf_global_free);
    GError *failure = NULL;
    for (guint m = 0; m < maps->len && !failure && globals->len < BPF_OBJECTS_MAX; m++) {
        GlobalLocation section;
        if (open_section(view, maps->pdata[m], &section, &failure))
            add_variables(globals, maps->pdata[m], &section, &failure);
    }
    if (!failure)
        return g_steal_pointer(&globals);
    g_propagate_error(error, failure);
    return NULL;
}

static gboolean enter_named(GlobalLocation *place, const char **path)
{
    g_autofree char *name = g_strndup(*path, strcspn(*path, ".["));
    ValueParts parts = value_parts(&place->value);
    TypeMember member;
    gsize offset;
    if (parts.shape != VALUE_SHAPE_RECORD ||
        !type_find_member(parts.value.types, parts.value.type_id, name, &member))
        return FALSE;
    place->value = value_member(&parts, &member, &offset);
    place->addr = virt_add(place->addr, offset);
    *path += strlen(name);
    return TRUE;
}

static gboolean enter_element(GlobalLocation *place, const char **path)
{
    ValueParts parts = value_parts(&place->value);
    char *end;
    guint64 index = g_ascii_strtoull(*path, &end, 10);
    if (parts.shape != VALUE_SHAPE_ARRAY || !g_ascii_isdigit(**path) || *end != ']' ||
        index >= parts.count)
        return FALSE;
    *place = part_of(place, &parts, index, NULL);
    *path = end + 1;
    return TRUE;
}

/* Follows @rest, the part of @path after the variable's name. */
static gboolean follow(GlobalLocation *place, const char *path, const char *rest, GError **error)
{
    while (*rest) {
        const char *step = rest++;
        if ((*step == '.' && enter_named(place, &rest)) ||
            (*step == '[' && enter_element(place, &rest)))
            continue;
        g_autofree char *type = type_spell(place->value.types, place->value.type_id);
        return host_fail(error, HOST_ERROR_MISSING, "%.*s, of type %s, has no %.*s",
                         (int)(step - path), path, type, (int)strcspn(step + 1, ".[") + 1, step);
    }
    return TRUE;
}

BpfGlobal *bpf_global_find(BpfView *view, const GPtrArray *maps, const char *path, GError **error)
{
    GError *failure = NULL;
    for (guint m = maps->len; m-- > 0 && !failure;) {
        GlobalLocation place;
        const char *rest = path;
        if (open_section(view, maps->pdata[m], &place, &failure) && enter_named(&place, &rest))
            return follow(&place, path, rest, error) ? global_new(path, maps->pdata[m], &place)
                                                     : NULL;
    }
    if (failure)
        g_propagate_error(error, failure);
    else
        g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING, "there is no global variable \"%.*s\"",
                    (int)strcspn(path, ".["), path);
    return NULL;
}

gboolean bpf_global_read(BpfView *view, BpfGlobal *global, GError **error)
{
    if (global->value.size > GLOBAL_BYTES_MAX)
        return host_fail(error, HOST_ERROR_CORRUPT, "%s is larger than %d MiB", global->name,
                         GLOBAL_BYTES_MAX >> 20);
    if (!global->value.bytes)
        global->value.bytes = g_malloc0(global->value.size + 1);
    return address_space_read(view->target->space, global->addr, (void *)global->value.bytes,
                              global->value.size, error);
}
