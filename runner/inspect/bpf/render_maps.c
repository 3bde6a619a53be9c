#include "host/bpf/arena.h"
#include "runner/base/text_table.h"
#include "runner/inspect/bpf/map_index.h"
#include "runner/inspect/bpf/render.h"

static void show_programs(const GPtrArray *programs, const GError *error, GString *text)
{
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
        if (bpf_global_is_format(index->view, global))
            continue;
        if (global->map_id != map_id) {
            g_autoptr(BpfMap) map = bpf_view_map(index->view, global->map_id, NULL);
            render_line(text, "global variables in %s:", map ? map->name : "?");
            map_id = global->map_id;
        }
        show_global(index->view, global, "  ", text);
    }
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

/* Leaves its object open. */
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
    render_reason(out, "problem", error);
}

static void open_map_json(const BpfMap *map, const SectionOut *out)
{
    json_out_object(out->json, out->key);
    json_out_uint(out->json, "id", map->id);
    json_out_string(out->json, "name", map->name);
    json_out_string(out->json, "type", map->type_name);
    json_out_uint(out->json, "key_size", map->key_size);
    json_out_uint(out->json, "value_size", map->value_size);
    json_out_uint(out->json, "max_entries", map->max_entries);
}

/* A map with no entries to show has no text, beside its row in the table of maps. */
static void write_map(BpfView *view, const BpfMap *map, guint max_entries, const SectionOut *out)
{
    if (out->text && max_entries > 0)
        render_line(out->text, "map %u, %s (%s):", map->id, map->name, map->type_name);
    if (out->json)
        open_map_json(map, out);
    if (max_entries > 0)
        render_entries(view, map, max_entries, out);
    if (out->json)
        json_out_end(out->json);
}

/* Opens an array for @items, or writes null and returns FALSE. */
static gboolean open_array(JsonOut *json, const char *key, const GPtrArray *items)
{
    if (items)
        json_out_array(json, key);
    else
        json_out_null(json, key);
    return items != NULL;
}

gboolean render_maps(Target *target, guint max_entries, const SectionOut *out, GError **error)
{
    g_auto(MapIndex) index = {0};
    if (!map_index_open(target, &index, error))
        return FALSE;
    g_autoptr(GError) no_programs = NULL;
    g_autoptr(GPtrArray) programs = bpf_view_programs(index.view, &no_programs);
    JsonOut *json = out->json;

    if (out->text) {
        show_programs(programs, no_programs, out->text);
        show_maps(index.maps, out->text);
        show_globals(&index, out->text);
    }
    if (json) {
        json_out_object(json, out->key);
        if (open_array(json, "programs", programs)) {
            for (guint i = 0; i < programs->len; i++)
                write_program(programs->pdata[i], json);
            json_out_end(json);
        }
        json_out_array(json, "maps");
    }
    for (guint i = 0; i < index.maps->len; i++) {
        const BpfMap *map = index.maps->pdata[i];
        write_map(index.view, map, map_index_shows_entries(&index, map) ? max_entries : 0,
                  &(SectionOut){.text = out->text, .json = json});
    }
    if (!json)
        return TRUE;
    json_out_end(json);

    if (open_array(json, "globals", index.globals)) {
        for (guint i = 0; i < index.globals->len; i++) {
            if (bpf_global_is_format(index.view, index.globals->pdata[i]))
                continue;
            write_global(index.view, index.globals->pdata[i], json, NULL);
            json_out_end(json);
        }
        json_out_end(json);
    }
    json_out_object(json, "absent");
    render_reason(json, "programs", no_programs);
    render_reason(json, "globals", index.no_globals);
    json_out_end(json);
    json_out_end(json);
    return TRUE;
}

static void render_global(BpfView *view, BpfGlobal *global, const SectionOut *out)
{
    if (out->text)
        show_global(view, global, "", out->text);
    if (out->json)
        write_global(view, global, out->json, out->key);
    render_pointees(view, &global->value, "", out);
    if (out->json)
        json_out_end(out->json);
}

/* An arena has no entries, only variables and what those point to. */
static gboolean render_arena(const MapIndex *index, const SectionOut *out, GError **error)
{
    BpfArena arena;
    if (!bpf_arena_open(index->view, index->map, &arena, error))
        return FALSE;
    if (out->text)
        render_line(out->text, "map %u, %s (arena), from " ADDR_FORMAT " to " ADDR_FORMAT,
                    index->map->id, index->map->name, arena.start.value, arena.end.value);
    if (out->json) {
        open_map_json(index->map, out);
        render_address(out->json, "start", arena.start.value);
        render_address(out->json, "end", arena.end.value);
        json_out_array(out->json, "globals");
    }
    for (guint i = 0; index->globals && i < index->globals->len; i++) {
        BpfGlobal *global = index->globals->pdata[i];
        if (global->map_id == index->map->id)
            render_global(index->view, global, &(SectionOut){.text = out->text, .json = out->json});
    }
    if (out->json) {
        json_out_end(out->json);
        json_out_end(out->json);
    }
    return TRUE;
}

gboolean render_map(Target *target, const char *argument, guint max_entries, const SectionOut *out,
                    GError **error)
{
    g_autofree char *name = g_strndup(argument, strcspn(argument, " "));
    const char *key = argument + strlen(name) + strspn(argument + strlen(name), " ");
    g_auto(MapIndex) index = {0};
    if (!map_index_open_at(target, name, &index, error))
        return FALSE;
    if (*key && !index.map)
        return host_fail(error, HOST_ERROR_MISSING, "%s is a variable, so it takes no key", name);
    if (*key)
        return render_entry(index.view, index.map, key, out, error);
    if (index.map && index.map->type == BPF_ARENA_MAP_TYPE)
        return render_arena(&index, out, error);
    if (index.map)
        write_map(index.view, index.map, max_entries, out);
    else
        render_global(index.view, index.global, out);
    return TRUE;
}
