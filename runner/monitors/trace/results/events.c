#include "runner/monitors/trace/results/events.h"

#include <string.h>

#define EVENTS_FORMAT 1

typedef struct {
    const TraceRecord *record;
    const TraceProbe *probe;
    const PlanNote *note;
} DecodedEvent;

static const char *why_absent(const DecodedEvent *event, guint source)
{
    if ((event->record->too_long >> source & 1) && event->note->types[source].kind != VALUE_BUFFER)
        return "longer than 255 bytes";
    return event->record->missing >> source & 1 ? "could not be read" : NULL;
}

static void write_chars(JsonOut *out, const char *key, const char *chars, size_t size)
{
    g_autofree char *text = g_strndup(chars, size - 1);
    json_out_string(out, key, text);
}

static void write_buffer(JsonOut *out, const char *key, const char *bytes, gint64 size)
{
    gsize kept = CLAMP(size, 0, TRACE_TEXT_BYTES - 1);
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes, kept);
    g_autofree char *text = g_utf8_validate_len(bytes, kept, NULL) ? g_strndup(bytes, kept) : NULL;
    json_out_object(out, key);
    json_out_int(out, "size", MAX(size, 0));
    json_out_string(out, "base64", encoded);
    json_out_string(out, "text", text);
    json_out_end(out);
}

static void write_value(JsonOut *out, const char *key, const DecodedEvent *event, guint source)
{
    const char *text = event->record->texts[event->probe->fetches[source].text].bytes;
    guint64 value = event->record->values[source];
    ValueType type = event->note->types[source];
    if (why_absent(event, source)) {
        json_out_null(out, key);
    } else if (type.kind == VALUE_NUMBER && type.is_signed) {
        json_out_int(out, key, (gint64)value);
    } else if (type.kind == VALUE_NUMBER) {
        json_out_uint(out, key, value);
    } else if (type.kind == VALUE_POINTER) {
        g_autofree char *hex = g_strdup_printf("0x%" G_GINT64_MODIFIER "x", value);
        json_out_string(out, key, hex);
    } else if (type.kind == VALUE_BUFFER) {
        write_buffer(out, key, text,
                     (gint64)event->record->values[event->probe->fetches[source].size_source]);
    } else if (type.kind == VALUE_TASK) {
        json_out_object(out, key);
        json_out_uint(out, "pid", value >> 32);
        json_out_uint(out, "tid", (guint32)value);
        write_chars(out, "comm", text, sizeof event->record->comm);
        json_out_end(out);
    } else {
        write_chars(out, key, text, TRACE_TEXT_BYTES);
    }
}

static void write_absences(JsonOut *out, const DecodedEvent *event)
{
    gboolean any = FALSE;
    for (guint source = 0; source <= TRACE_SOURCE_BINARY; source++) {
        const char *key, *why = why_absent(event, source);
        /* A kernel thread has no binary, and needs no reason for that. */
        if (source == TRACE_SOURCE_BINARY)
            key = event->record->too_long >> source & 1 ? "binary" : NULL;
        else
            key = event->note->labels[source];
        if (key && source == TRACE_SOURCE_RETURN)
            key = "return";
        if (!key || !why)
            continue;
        if (!any)
            json_out_object(out, "absent");
        any = TRUE;
        json_out_string(out, key, why);
    }
    if (any)
        json_out_end(out);
}

gboolean event_write(JsonOut *out, const Plan *plan, const Tally *tally, const void *slot,
                     gint64 zero_ns)
{
    TraceSlot whole = {0};
    memcpy(&whole, slot, MIN(trace_slot_bytes(&plan->header.config), sizeof whole));
    const TraceRecord *record = &whole.record;
    if (record->probe >= plan->notes->len)
        return FALSE;
    DecodedEvent event = {
        .record = record,
        .probe = &g_array_index(plan->tables[TRACE_TABLE_PROBES], TraceProbe, record->probe),
        .note = &g_array_index(plan->notes, PlanNote, record->probe)};

    json_out_object(out, NULL);
    json_out_int(out, "format", EVENTS_FORMAT);
    json_out_number(out, "t_us", (double)(gint64)(record->time_ns - zero_ns) / 1000);
    json_out_string(out, "function",
                    g_array_index(plan->functions, PlanFunction, event.probe->function).name);
    json_out_uint(out, "hook", event.note->hook);
    if (event.note->has_selectors)
        json_out_int(out, "selector", g_bit_nth_lsf(record->selectors, -1));
    else
        json_out_null(out, "selector");
    json_out_uint(out, "cpu", record->cpu);
    json_out_uint(out, "pid", record->pid);
    json_out_uint(out, "tid", record->tid);
    write_chars(out, "comm", record->comm, sizeof record->comm);
    write_value(out, "binary", &event, TRACE_SOURCE_BINARY);
    json_out_string(out, "cgroup", tally_cgroup_path(tally, record->cgroup_id));

    json_out_object(out, "args");
    for (guint source = 0; source < TRACE_MAX_ARGS; source++)
        if (event.note->labels[source])
            write_value(out, event.note->labels[source], &event, source);
    json_out_end(out);
    if (event.note->labels[TRACE_SOURCE_RETURN])
        write_value(out, "return", &event, TRACE_SOURCE_RETURN);
    if (event.note->is_paired)
        json_out_number(out, "duration_us", (double)record->duration_ns / 1000);
    if (event.note->message)
        json_out_string(out, "message", event.note->message);
    if (event.note->tags)
        json_out_strings(out, "tags", (const char *const *)event.note->tags);
    write_absences(out, &event);
    json_out_end(out);
    return TRUE;
}
