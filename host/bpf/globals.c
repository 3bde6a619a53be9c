#include "host/bpf/globals.h"
#include "host/bpf/arena.h"
#include "host/bpf/entries.h"
#include "host/bpf/lookup.h"
#include "host/bpf/private.h"
#include "host/btf/value_parts.h"

#include <linux/bpf.h>

#define GLOBAL_BYTES_MAX (64 << 20)

/* A value whose bytes have not been read. */
typedef struct {
    VirtAddr addr;
    TypedValue value;
    gboolean per_cpu, moves;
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
    *global = (BpfGlobal){.name = g_strdup(name),
                          .map_id = map->id,
                          .addr = place->addr,
                          .per_cpu = place->per_cpu,
                          .moves = place->moves,
                          .value = place->value};
    global->value.size = value_parts(&place->value).value.size;
    return global;
}

/* FALSE, with no error, if @map is not a data section. */
static gboolean open_section(BpfView *view, const BpfMap *map, GlobalLocation *section,
                             GError **error)
{
    *section = (GlobalLocation){0};
    TypedValue *value = &section->value;
    if (map->type == BPF_ARENA_MAP_TYPE) {
        if (!bpf_arena_find_globals(view, map, &value->types, &value->type_id, &section->addr,
                                    error))
            return FALSE;
        value->size = type_size(value->types, value->type_id);
        return TRUE;
    }
    if (map->type != BPF_MAP_TYPE_ARRAY || map->max_entries != 1 || !map->value_type_id ||
        map->key_type_id)
        return FALSE;
    const Types *types = bpf_view_types(view, map, error);
    *value = (TypedValue){.types = types, .type_id = map->value_type_id, .size = map->value_size};
    return types && type_kind(types, map->value_type_id) == BTF_KIND_DATASEC &&
           bpf_entries_locate(view, map, 0, 0, &section->addr, error);
}

static GlobalLocation part_of(const GlobalLocation *whole, const ValueParts *parts, guint index,
                              const char **name)
{
    gsize offset;
    GlobalLocation part = *whole;
    part.value = value_part(parts, index, name, &offset);
    part.addr = virt_add(whole->addr, offset);
    return part;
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
    if (total_bytes > section->value.size)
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
    g_autofree char *name = g_strndup(*path, strcspn(*path, BPF_PATH_STEPS));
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

/* Replaces a pointer with what it points to. @length bytes of @path name the pointer. */
static gboolean enter_pointee(BpfView *view, GlobalLocation *place, const char *path, int length,
                              GError **error)
{
    guint64 pointer;
    if (place->per_cpu)
        return host_fail(error, HOST_ERROR_MISSING, "%.*s is a different pointer on each CPU",
                         length, path);
    if (!bpf_memory_read(view, place->addr, &pointer, sizeof pointer, error))
        return FALSE;
    const Types *types = place->value.types;
    guint32 type = type_element(types, place->value.type_id);
    *place =
        (GlobalLocation){.addr = bpf_arena_pointer(view, pointer),
                         .value = {.types = types, .type_id = type, .size = type_size(types, type)},
                         .moves = TRUE};
    return place->addr.value ||
           host_fail(error, HOST_ERROR_FAULT, "%.*s is " ADDR_FORMAT ", which is in no arena",
                     length, path, pointer);
}

/* Follows @rest, the part of @path after the variable's name. */
static gboolean follow(BpfView *view, GlobalLocation *place, const char *path, const char *rest,
                       GError **error)
{
    while (*rest) {
        const char *step = rest;
        gboolean is_member = *step == '.' || g_str_has_prefix(step, "->");
        rest += is_member && *step == '-' ? 2 : 1;
        if (is_member && value_parts(&place->value).shape == VALUE_SHAPE_POINTER &&
            !enter_pointee(view, place, path, (int)(step - path), error))
            return FALSE;
        int step_length = (int)(rest - step + strcspn(rest, BPF_PATH_STEPS));
        if (is_member ? enter_named(place, &rest) : *step == '[' && enter_element(place, &rest))
            continue;
        g_autofree char *type = type_spell(place->value.types, place->value.type_id);
        return host_fail(error, HOST_ERROR_MISSING, "%.*s, of type %s, has no %.*s",
                         (int)(step - path), path, type,
                         is_member ? step_length : (int)strcspn(step + 1, ".[") + 1, step);
    }
    return TRUE;
}

/* @rest is the part of @path after the name of @map. */
static BpfGlobal *find_in_map(BpfView *view, const BpfMap *map, const char *path, const char *rest,
                              GError **error)
{
    const char *end = *rest == '[' ? strchr(rest, ']') : NULL;
    if (!end)
        return host_fail_null(error, HOST_ERROR_MISSING,
                              "%s is a map; name one of its entries, as in %s[KEY]", map->name,
                              map->name);
    g_autofree char *key = g_strndup(rest + 1, end - rest - 1);
    GlobalLocation place = {.value = bpf_lookup_value_type(view, map, error),
                            .per_cpu = bpf_entries_are_percpu(map),
                            .moves = TRUE};
    return place.value.types && bpf_lookup(view, map, key, &place.addr, error) &&
                   follow(view, &place, path, end + 1, error)
               ? global_new(path, map, &place)
               : NULL;
}

BpfGlobal *bpf_global_find(BpfView *view, const GPtrArray *maps, const char *path, GError **error)
{
    GError *failure = NULL;
    for (guint m = maps->len; m-- > 0 && !failure;) {
        GlobalLocation place;
        const char *rest = path;
        if (open_section(view, maps->pdata[m], &place, &failure) && enter_named(&place, &rest))
            return follow(view, &place, path, rest, error)
                       ? global_new(path, maps->pdata[m], &place)
                       : NULL;
    }
    g_autofree char *name = g_strndup(path, strcspn(path, BPF_PATH_STEPS));
    const BpfMap *map = *name && !failure ? bpf_maps_find(maps, name) : NULL;
    if (map)
        return find_in_map(view, map, path, path + strlen(name), error);
    if (failure)
        g_propagate_error(error, failure);
    else
        g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING, "there is no global variable \"%s\"",
                    name);
    return NULL;
}

static gboolean read_at(BpfView *view, BpfGlobal *global, VirtAddr addr, GError **error)
{
    if (global->value.size > GLOBAL_BYTES_MAX)
        return host_fail(error, HOST_ERROR_CORRUPT, "%s is larger than %d MiB", global->name,
                         GLOBAL_BYTES_MAX >> 20);
    if (!global->value.bytes)
        global->value.bytes = g_malloc0(global->value.size + 1);
    return bpf_memory_read(view, addr, (void *)global->value.bytes, global->value.size, error);
}

gboolean bpf_global_read(BpfView *view, BpfGlobal *global, GError **error)
{
    return read_at(view, global, global->addr, error);
}

gboolean bpf_global_read_number(BpfView *view, BpfGlobal *global, double *out, GError **error)
{
    double sum = 0, number;
    for (guint cpu = 0; cpu < (global->per_cpu ? view->target->cpu_count : 1); cpu++) {
        if (!read_at(view, global, bpf_lookup_on_cpu(view->target, global->addr, cpu), error))
            return FALSE;
        if (!typed_value_number(&global->value, &number)) {
            g_autofree char *type = type_spell(global->value.types, global->value.type_id);
            return host_fail(error, HOST_ERROR_MISSING,
                             "%s, of type %s, is not a number; name a member or an element",
                             global->name, type);
        }
        sum += number;
    }
    *out = sum;
    return TRUE;
}

/* The compiler calls a function's static variable FUNCTION.NAME. A format fills its array, where a
 * buffer has room to spare. */
gboolean bpf_global_is_format(BpfView *view, BpfGlobal *global)
{
    if (!strchr(global->name, '.') || !bpf_global_read(view, global, NULL))
        return FALSE;
    ValueParts parts = value_parts(&global->value);
    return parts.shape == VALUE_SHAPE_TEXT && parts.count + 1 == parts.value.size;
}
