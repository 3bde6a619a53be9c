#include "runner/base/text_table.h"
#include "runner/inspect/bpf/map_index.h"
#include "runner/inspect/bpf/render_entries.h"
#include "runner/inspect/bpf/render_parts.h"

static void show_programs(BpfView *view, GString *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) programs = bpf_view_programs(view, &error);
    render_line(text, "programs: %s", !programs ? error->message : programs->len ? "" : "none");
    g_autoptr(TextTable) table = table_new("  %5s  %-15s  %-15s %6s %s");
    if (programs && programs->len)
        table_row(table, STYLE_PLAIN, "id", "name", "type", "insns", " maps", NULL);
    for (guint i = 0; programs && i < programs->len; i++) {
        const BpfProgram *program = programs->pdata[i];
        g_autoptr(GString) maps = g_string_new(NULL);
        for (guint m = 0; m < program->map_ids->len; m++)
            g_string_append_printf(maps, " %u", g_array_index(program->map_ids, guint32, m));
        table_row(table, STYLE_PLAIN, table_format(table, "%u", program->id), program->name,
                  program->type_name, table_format(table, "%u", program->instructions),
                  maps->len ? maps->str : NULL, NULL);
    }
    table_append(table, text);
}

static void show_maps(const GPtrArray *maps, GString *text)
{
    render_line(text, "maps: %s", maps->len ? "" : "none");
    g_autoptr(TextTable) table = table_new("  %5s  %-15s  %-15s %6s %7s %8s");
    if (maps->len)
        table_row(table, STYLE_PLAIN, "id", "name", "type", "key", "value", "entries", NULL);
    for (guint i = 0; i < maps->len; i++) {
        const BpfMap *map = maps->pdata[i];
        table_row(table, STYLE_PLAIN, table_format(table, "%u", map->id), map->name, map->type_name,
                  table_format(table, "%u", map->key_size),
                  table_format(table, "%u", map->value_size),
                  table_format(table, "%u", map->max_entries), NULL);
    }
    table_append(table, text);
}

static void show_global(BpfView *view, BpfGlobal *global, const char *indent, GString *text)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *value = bpf_global_read(view, global, &error)
                                 ? typed_value_text(&global->value, NULL)
                                 : g_strdup_printf("<%s>", error->message);
    g_autofree char *lines = g_strdup_printf("%s = %s", global->name, value);
    render_block(text, indent, lines);
}

static void show_globals(const MapIndex *index, GString *text)
{
    if (!index->globals)
        render_line(text, "global variables: %s", index->no_globals->message);
    guint32 map_id = 0;
    for (guint i = 0; index->globals && i < index->globals->len; i++) {
        BpfGlobal *global = index->globals->pdata[i];
        if (global->map_id != map_id) {
            g_autoptr(BpfMap) map = bpf_view_map(index->view, global->map_id, NULL);
            render_line(text, "global variables in %s:", map ? map->name : "?");
            map_id = global->map_id;
        }
        show_global(index->view, global, "  ", text);
    }
}

static void show_map(BpfView *view, const BpfMap *map, guint max_entries, GString *text)
{
    render_line(text, "map %u, %s (%s):", map->id, map->name, map->type_name);
    render_entries_text(view, map, max_entries, text);
}

gboolean render_maps_text(Target *target, guint max_entries, GString *text, GError **error)
{
    g_auto(MapIndex) index = {0};
    if (!map_index_open(target, &index, error))
        return FALSE;
    show_programs(index.view, text);
    show_maps(index.maps, text);
    show_globals(&index, text);
    for (guint i = 0; max_entries > 0 && i < index.maps->len; i++) {
        if (map_index_shows_entries(&index, index.maps->pdata[i]))
            show_map(index.view, index.maps->pdata[i], max_entries, text);
    }
    return TRUE;
}

gboolean render_map_text(Target *target, const char *name, guint max_entries, GString *text,
                         GError **error)
{
    g_auto(MapIndex) index = {0};
    if (!map_index_open_at(target, name, &index, error))
        return FALSE;
    if (index.map)
        show_map(index.view, index.map, max_entries, text);
    else
        show_global(index.view, index.global, "", text);
    return TRUE;
}

static void write_program(const BpfProgram *program, JsonOut *out)
{
    json_out_object(out, NULL);
    json_out_uint(out, "id", program->id);
    json_out_string(out, "name", program->name);
    json_out_string(out, "type", program->type_name);
    json_out_uint(out, "instructions", program->instructions);
    json_out_array(out, "maps");
    for (guint i = 0; i < program->map_ids->len; i++)
        json_out_uint(out, NULL, g_array_index(program->map_ids, guint32, i));
    json_out_end(out);
    json_out_end(out);
}

static void write_map(BpfView *view, const BpfMap *map, guint max_entries, JsonOut *out,
                      const char *key)
{
    json_out_object(out, key);
    json_out_uint(out, "id", map->id);
    json_out_string(out, "name", map->name);
    json_out_string(out, "type", map->type_name);
    json_out_uint(out, "key_size", map->key_size);
    json_out_uint(out, "value_size", map->value_size);
    json_out_uint(out, "max_entries", map->max_entries);
    if (max_entries > 0)
        render_entries_json(view, map, max_entries, out);
    json_out_end(out);
}

static void write_global(BpfView *view, BpfGlobal *global, JsonOut *out, const char *key)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *type = type_spell(global->value.types, global->value.type_id);
    g_autoptr(JsonNode) value = bpf_global_read(view, global, &error)
                                    ? typed_value_json(&global->value)
                                    : json_node_new(JSON_NODE_NULL);
    json_out_object(out, key);
    json_out_string(out, "name", global->name);
    json_out_uint(out, "map", global->map_id);
    json_out_string(out, "type", type);
    json_out_node(out, "value", value);
    if (error)
        json_out_string(out, "problem", error->message);
    json_out_end(out);
}

/* Opens an array for @items, or writes null and returns FALSE. */
static gboolean open_array(const GPtrArray *items, JsonOut *out, const char *key)
{
    if (items)
        json_out_array(out, key);
    else
        json_out_null(out, key);
    return items != NULL;
}

gboolean render_maps_json(Target *target, guint max_entries, JsonOut *out, const char *key,
                          GError **error)
{
    g_auto(MapIndex) index = {0};
    if (!map_index_open(target, &index, error))
        return FALSE;
    g_autoptr(GError) no_programs = NULL;
    g_autoptr(GPtrArray) programs = bpf_view_programs(index.view, &no_programs);

    json_out_object(out, key);
    if (open_array(programs, out, "programs")) {
        for (guint i = 0; i < programs->len; i++)
            write_program(programs->pdata[i], out);
        json_out_end(out);
    }
    json_out_array(out, "maps");
    for (guint i = 0; i < index.maps->len; i++) {
        const BpfMap *map = index.maps->pdata[i];
        write_map(index.view, map, map_index_shows_entries(&index, map) ? max_entries : 0, out,
                  NULL);
    }
    json_out_end(out);
    if (open_array(index.globals, out, "globals")) {
        for (guint i = 0; i < index.globals->len; i++)
            write_global(index.view, index.globals->pdata[i], out, NULL);
        json_out_end(out);
    }
    json_out_object(out, "absent");
    if (no_programs)
        json_out_string(out, "programs", no_programs->message);
    if (index.no_globals)
        json_out_string(out, "globals", index.no_globals->message);
    json_out_end(out);
    json_out_end(out);
    return TRUE;
}

gboolean render_map_json(Target *target, const char *name, guint max_entries, JsonOut *out,
                         const char *key, GError **error)
{
    g_auto(MapIndex) index = {0};
    if (!map_index_open_at(target, name, &index, error))
        return FALSE;
    if (index.map)
        write_map(index.view, index.map, max_entries, out, key);
    else
        write_global(index.view, index.global, out, key);
    return TRUE;
}
