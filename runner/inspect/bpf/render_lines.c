#include "runner/base/text.h"
#include "runner/inspect/bpf/render.h"

void render_line(GString *text, const char *format, ...)
{
    g_autofree char *line = TEXT_FORMAT_REST(format);
    g_autofree char *safe = text_safe(g_strchomp(line));
    g_string_append_c(g_string_append(text, safe), '\n');
}

void render_block(GString *text, const char *indent, const char *lines)
{
    g_autofree char *safe = g_strchomp(text_safe_lines(lines));
    g_auto(GStrv) split = g_strsplit(safe, "\n", -1);
    for (char **line = split; *line; line++)
        g_string_append_printf(text, "%s%s\n", **line ? indent : "", *line);
}

void render_address(JsonOut *json, const char *key, guint64 value)
{
    g_autofree char *text = g_strdup_printf("0x%" G_GINT64_MODIFIER "x", value);
    json_out_string(json, key, text);
}

void render_reason(JsonOut *json, const char *key, const GError *why)
{
    if (why)
        json_out_string(json, key, why->message);
}
