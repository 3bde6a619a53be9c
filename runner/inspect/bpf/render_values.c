/* Single values of BPF programs, with what they point to in an arena. */
#include "host/bpf/entries.h"
#include "host/bpf/lookup.h"
#include "host/bpf/pointees.h"
#include "runner/inspect/bpf/render.h"

#include <linux/bpf.h>

#define ONE_LINE_COLUMNS 120 /* a longer value gets a line for each member */
#define VALUE_BYTES_MAX (1 << 20)

void render_value(GString *text, const char *indent, const char *label, const TypedValue *value)
{
    g_autofree char *one_line = typed_value_text(value, &(ValueStyle){.one_line = TRUE});
    g_autofree char *shown = strlen(one_line) <= ONE_LINE_COLUMNS ? g_steal_pointer(&one_line)
                                                                  : typed_value_text(value, NULL);
    g_autofree char *lines = g_strdup_printf("%s = %s", label, shown);
    render_block(text, indent, lines);
}

void render_value_json(const TypedValue *value, JsonOut *json, const char *key)
{
    g_autoptr(JsonNode) node = typed_value_json(value);
    json_out_node(json, key, node);
}

static void show_pointee(const BpfPointee *pointee, const char *type, const char *indent,
                         GString *text)
{
    g_autofree char *label = g_strdup_printf("*%s (%s)", pointee->path, type);
    if (pointee->problem) {
        render_line(text, "%s%s cannot be read: %s", indent, label, pointee->problem);
        return;
    }
    if (pointee->value.bytes)
        render_value(text, indent, label, &pointee->value);
    if (!pointee->open_elements)
        return;
    ValueStyle style = {.one_line = TRUE, .hex = !pointee->open_name};
    g_autoptr(GString) elements = g_string_new(NULL);
    for (guint i = 0; i < pointee->open_elements->len; i++) {
        g_autofree char *element =
            typed_value_text(&g_array_index(pointee->open_elements, TypedValue, i), &style);
        g_string_append_printf(elements, "%s, ", element);
    }
    if (pointee->open_name)
        render_line(text, "%s%s->%s, of unknown length, begins {%s...}", indent, pointee->path,
                    pointee->open_name, elements->str);
    else
        render_line(text, "%s%s, whose members are not in the BTF, begins {%s...}", indent, label,
                    elements->str);
}

static void write_pointee(const BpfPointee *pointee, const char *type, JsonOut *json)
{
    json_out_object(json, NULL);
    json_out_string(json, "path", pointee->path);
    json_out_string(json, "type", type);
    render_address(json, "address", pointee->addr.value);
    if (!pointee->value.bytes)
        json_out_null(json, "value");
    else
        render_value_json(&pointee->value, json, "value");
    json_out_string(json, "problem", pointee->problem);
    json_out_string(json, "flexible_array", pointee->open_name);
    if (pointee->open_elements) {
        json_out_array(json, "begins");
        for (guint i = 0; i < pointee->open_elements->len; i++)
            render_value_json(&g_array_index(pointee->open_elements, TypedValue, i), json, NULL);
        json_out_end(json);
    }
    json_out_end(json);
}

void render_pointees(BpfView *view, const TypedValue *value, const char *indent,
                     const SectionOut *out)
{
    g_autoptr(GPtrArray) pointees = bpf_pointees_read(view, value);
    if (out->json)
        json_out_array(out->json, "pointees");
    for (guint i = 0; i < pointees->len; i++) {
        const BpfPointee *pointee = pointees->pdata[i];
        g_autofree char *type = type_spell(pointee->value.types, pointee->value.type_id);
        if (out->text)
            show_pointee(pointee, type, indent, out->text);
        if (out->json)
            write_pointee(pointee, type, out->json);
    }
    if (out->json)
        json_out_end(out->json);
}

/* A copy of the value for each CPU that has one, @map->value_size bytes apart. */
static guint8 *read_entry(BpfView *view, const BpfMap *map, const char *key, guint *count,
                          GError **error)
{
    VirtAddr addr;
    if (!bpf_lookup(view, map, key, &addr, error))
        return NULL;
    if (map->value_size > VALUE_BYTES_MAX)
        return host_fail_null(error, HOST_ERROR_MISSING, "the values of %s are over %d MiB",
                              map->name, VALUE_BYTES_MAX >> 20);
    g_auto(Reader) reader = {.target = bpf_view_target(view)};
    *count = bpf_entries_are_percpu(map) ? reader.target->cpu_count : 1;
    g_autofree guint8 *values = g_malloc0_n(*count, map->value_size + 1);
    for (guint cpu = 0; cpu < *count; cpu++)
        reader_bytes(&reader, bpf_lookup_on_cpu(reader.target, addr, cpu),
                     values + (gsize)cpu * map->value_size, map->value_size);
    return reader_check(&reader, error) ? g_steal_pointer(&values) : NULL;
}

static gboolean write_entry(BpfView *view, const BpfMap *map, const char *key, const char *indent,
                            const SectionOut *out, GError **error)
{
    guint count;
    g_autofree guint8 *values = read_entry(view, map, key, &count, error);
    if (!values)
        return FALSE;
    gboolean per_cpu = bpf_entries_are_percpu(map);
    TypedValue value = bpf_lookup_value_type(view, map, NULL);
    if (out->json) {
        json_out_object(out->json, out->key);
        json_out_string(out->json, "map", map->name);
        json_out_string(out->json, "key", key);
        if (per_cpu)
            json_out_array(out->json, "values");
    }
    for (guint cpu = 0; cpu < count; cpu++) {
        value.bytes = values + (gsize)cpu * map->value_size;
        g_autofree char *label = per_cpu ? g_strdup_printf("%s[%s] on CPU %u", map->name, key, cpu)
                                         : g_strdup_printf("%s[%s]", map->name, key);
        if (out->text)
            render_value(out->text, indent, label, &value);
        if (out->json)
            render_value_json(&value, out->json, per_cpu ? NULL : "value");
    }
    if (!per_cpu)
        render_pointees(view, &value, indent, out);
    else if (out->json)
        json_out_end(out->json);
    if (out->json)
        json_out_end(out->json);
    return TRUE;
}

gboolean render_entry(BpfView *view, const BpfMap *map, const char *key, const SectionOut *out,
                      GError **error)
{
    return write_entry(view, map, key, "", out, error);
}

void render_task_storage(Target *target, gint32 pid, const SectionOut *out)
{
    g_autoptr(BpfView) view = bpf_view_new(target, NULL);
    g_autoptr(GPtrArray) maps = view ? bpf_view_maps(view, NULL) : NULL;
    g_autofree char *key = g_strdup_printf("%d", pid);
    g_autoptr(GString) lines = g_string_new(NULL);
    if (out->json)
        json_out_array(out->json, out->key);
    for (guint i = 0; maps && i < maps->len; i++) {
        const BpfMap *map = maps->pdata[i];
        g_autoptr(GError) error = NULL;
        if (map->type != BPF_MAP_TYPE_TASK_STORAGE ||
            write_entry(view, map, key, "    ", &(SectionOut){.text = lines, .json = out->json},
                        &error))
            continue;
        render_line(lines, "    (%s)", error->message);
        if (out->json) {
            json_out_object(out->json, NULL);
            json_out_string(out->json, "map", map->name);
            json_out_null(out->json, "value");
            render_reason(out->json, "problem", error);
            json_out_end(out->json);
        }
    }
    if (out->json)
        json_out_end(out->json);
    if (out->text && lines->len)
        g_string_append_printf(out->text, "  in BPF task storage:\n%s", lines->str);
}
