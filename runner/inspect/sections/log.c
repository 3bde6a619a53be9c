/* The section `dmesg`. */
#include "runner/inspect/sections/show.h"

#include "host/kernel/log.h"

#define LOG_RECORDS_MAX 8192

void show_log_text(const GArray *records, GString *text)
{
    for (guint i = 0; i < records->len; i++) {
        const LogRecord *record = &g_array_index(records, LogRecord, i);
        guint64 time_us = record->time_ns / 1000;
        g_autofree char *lines = g_strdelimit(g_strdup(record->text), "\t", ' ');
        for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
            render_line(text, "[%5" G_GUINT64_FORMAT ".%06u] %s", time_us / G_USEC_PER_SEC,
                        (guint)(time_us % G_USEC_PER_SEC), line);
    }
}

gboolean show_log(GuestView *guest, G_GNUC_UNUSED const char *argument, const SectionOut *out,
                  GError **error)
{
    g_autoptr(GArray) records = kernel_log_read(guest_view_target(guest), LOG_RECORDS_MAX, error);
    if (!records)
        return FALSE;
    if (out->text)
        show_log_text(records, out->text);
    if (!out->json)
        return TRUE;

    json_out_array(out->json, out->key);
    for (guint i = 0; i < records->len; i++) {
        const LogRecord *record = &g_array_index(records, LogRecord, i);
        json_out_object(out->json, NULL);
        json_out_uint(out->json, "sequence", record->sequence);
        json_out_uint(out->json, "time_us", record->time_ns / 1000);
        json_out_uint(out->json, "level", record->level);
        json_out_string(out->json, "text", record->text);
        json_out_end(out->json);
    }
    json_out_end(out->json);
    return TRUE;
}
