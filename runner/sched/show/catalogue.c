#include "runner/sched/show/catalogue.h"
#include "host/bpf/entries.h"
#include "runner/sched/render.h"
#include "runner/util/text.h"

#define BULK_VALUE_BYTES_MAX (64 << 10) /* a map with larger values is shown only by name */

void catalogue_clear(Catalogue *catalogue)
{
    g_clear_pointer(&catalogue->global, bpf_global_free);
    g_clear_pointer(&catalogue->globals, g_ptr_array_unref);
    g_clear_pointer(&catalogue->maps, g_ptr_array_unref);
    g_clear_error(&catalogue->no_globals);
    bpf_view_free(catalogue->view);
}

gboolean catalogue_open(Target *target, Catalogue *catalogue, GError **error)
{
    catalogue->view = bpf_view_new(target, error);
    catalogue->maps = catalogue->view ? bpf_view_maps(catalogue->view, error) : NULL;
    if (catalogue->maps)
        catalogue->globals =
            bpf_globals_list(catalogue->view, catalogue->maps, &catalogue->no_globals);
    return catalogue->maps != NULL;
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

char **render_map_names(Target *target)
{
    g_auto(Catalogue) catalogue = {0};
    catalogue_open(target, &catalogue, NULL);
    return names_of(catalogue.maps, catalogue.globals);
}

/* TRUE, with an error that calls it a @kind, if @path does not begin with one of @names. */
static gboolean is_unknown(const char *path, char **names, const char *kind, GError **error)
{
    g_autofree char *word = g_strndup(path, *path ? 1 + strcspn(path + 1, ".[") : 0);
    if (g_strv_contains((const char *const *)names, word))
        return FALSE;
    const char *near = text_nearest(word, (const char *const *)names);
    g_autofree char *hint = near ? g_strdup_printf("; did you mean \"%s\"?", near) : g_strdup("");
    g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING, "there is no %s \"%s\"%s", kind, word, hint);
    return TRUE;
}

BpfGlobal *catalogue_read_global(BpfView *view, const GPtrArray *maps, const char *path,
                                 GError **error)
{
    g_autoptr(GPtrArray) globals = bpf_globals_list(view, maps, NULL);
    g_auto(GStrv) names = names_of(NULL, globals);
    if (globals && is_unknown(path, names, "global variable", error))
        return NULL;
    g_autoptr(BpfGlobal) global = bpf_global_find(view, maps, path, error);
    return global && bpf_global_read(view, global, error) ? g_steal_pointer(&global) : NULL;
}

gboolean catalogue_open_at(Target *target, const char *name, Catalogue *catalogue, GError **error)
{
    if (!catalogue_open(target, catalogue, error))
        return FALSE;
    g_auto(GStrv) names = names_of(catalogue->maps, catalogue->globals);
    catalogue->map = bpf_maps_find(catalogue->maps, name);
    if (!catalogue->map && !is_unknown(name, names, "map or global variable", error))
        catalogue->global = catalogue_read_global(catalogue->view, catalogue->maps, name, error);
    return catalogue->map || catalogue->global;
}

gboolean catalogue_shows_entries(const Catalogue *catalogue, const BpfMap *map)
{
    for (guint i = 0; catalogue->globals && i < catalogue->globals->len; i++) {
        if (((const BpfGlobal *)catalogue->globals->pdata[i])->map_id == map->id)
            return FALSE;
    }
    return bpf_entries_are_readable(map) && map->value_size <= BULK_VALUE_BYTES_MAX;
}
