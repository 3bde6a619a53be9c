#include "runner/inspect/bpf/map_index.h"
#include "host/base/suggest.h"
#include "host/bpf/entries.h"

#define BULK_VALUE_BYTES_MAX (64 << 10) /* a map with larger values is shown only by name */
#define STRINGS_SECTION ".rodata.str"   /* string literals, which have no names */

void map_index_clear(MapIndex *index)
{
    g_clear_pointer(&index->global, bpf_global_free);
    g_clear_pointer(&index->globals, g_ptr_array_unref);
    g_clear_pointer(&index->maps, g_ptr_array_unref);
    g_clear_error(&index->no_globals);
    bpf_view_free(index->view);
}

gboolean map_index_open(Target *target, MapIndex *index, GError **error)
{
    index->view = bpf_view_new(target, error);
    index->maps = index->view ? bpf_view_maps(index->view, error) : NULL;
    if (index->maps)
        index->globals = bpf_globals_list(index->view, index->maps, &index->no_globals);
    return index->maps != NULL;
}

/* Of @maps and @globals, either of which may be NULL. */
static char **names_of(const GPtrArray *maps, const GPtrArray *globals)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; maps && i < maps->len; i++) {
        const BpfMap *map = maps->pdata[i];
        if (*map->name && g_str_is_ascii(map->name))
            g_strv_builder_add(names, map->name);
    }
    for (guint i = 0; globals && i < globals->len; i++) {
        const BpfGlobal *global = globals->pdata[i];
        if (*global->name && !strchr(global->name, '.')) /* not a function's static one */
            g_strv_builder_add(names, global->name);
    }
    return g_strv_builder_end(names);
}

char **map_index_names(Target *target)
{
    g_auto(MapIndex) index = {0};
    map_index_open(target, &index, NULL);
    return names_of(index.maps, index.globals);
}

/* TRUE, with an error, if @path does not begin with one of @names. */
static gboolean is_unknown(const char *path, const GPtrArray *maps, char **names, GError **error)
{
    g_autofree char *word = g_strndup(path, *path ? 1 + strcspn(path + 1, BPF_PATH_STEPS) : 0);
    if (g_strv_contains((const char *const *)names, word) || (*word && bpf_maps_find(maps, word)))
        return FALSE;
    g_autofree char *hint = suggest(word, (const char *const *)names, NULL);
    g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING,
                "there is no map or global variable \"%s\"%s", word, hint);
    return TRUE;
}

BpfGlobal *map_index_find_global(BpfView *view, const GPtrArray *maps, const char *path,
                                 GError **error)
{
    g_autoptr(GError) failure = NULL;
    BpfGlobal *global = bpf_global_find(view, maps, path, &failure);
    if (global)
        return global;
    gboolean is_missing = g_error_matches(failure, HOST_ERROR, HOST_ERROR_MISSING);
    g_autoptr(GPtrArray) globals = is_missing ? bpf_globals_list(view, maps, NULL) : NULL;
    g_auto(GStrv) names = names_of(maps, globals);
    if (!globals || !is_unknown(path, maps, names, error))
        g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

gboolean map_index_open_at(Target *target, const char *name, MapIndex *index, GError **error)
{
    if (!map_index_open(target, index, error))
        return FALSE;
    index->map = strpbrk(name, "[-") ? NULL : bpf_maps_find(index->maps, name);
    if (index->map)
        return TRUE;
    index->global = map_index_find_global(index->view, index->maps, name, error);
    if (index->global && index->global->per_cpu)
        return host_fail(error, HOST_ERROR_MISSING,
                         "%s has a value on each CPU; `map NAME KEY` shows them", name);
    return index->global && bpf_global_read(index->view, index->global, error);
}

gboolean map_index_shows_entries(const MapIndex *index, const BpfMap *map)
{
    for (guint i = 0; index->globals && i < index->globals->len; i++) {
        if (((const BpfGlobal *)index->globals->pdata[i])->map_id == map->id)
            return FALSE;
    }
    return bpf_entries_are_readable(map) && !strstr(map->name, STRINGS_SECTION) &&
           map->value_size <= BULK_VALUE_BYTES_MAX;
}
