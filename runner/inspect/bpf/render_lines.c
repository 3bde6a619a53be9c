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

void render_frames(GString *text, const GArray *frames)
{
    for (guint i = 0; i < frames->len; i++) {
        const StackFrame *frame = &g_array_index(frames, StackFrame, i);
        g_autofree char *place = frame->line ? source_line_place(frame->line) : NULL;
        if (place)
            render_line(text, "    %s at %s%s%s", frame->symbol, place,
                        *frame->line->text ? ": " : "", frame->line->text);
        else if (frame->symbol)
            render_line(text, "    %s", frame->symbol);
        else
            render_line(text, "    " ADDR_FORMAT, frame->pc.value);
    }
}

void render_source_json(const SourceLine *line, JsonOut *json, const char *key)
{
    if (!line) {
        json_out_null(json, key);
        return;
    }
    json_out_object(json, key);
    json_out_string(json, "function", line->function);
    json_out_string(json, "file", line->file);
    json_out_uint(json, "line", line->number);
    json_out_string(json, "text", line->text);
    if (line->near_file) {
        json_out_string(json, "near_file", line->near_file);
        json_out_uint(json, "near_line", line->near_number);
    }
    json_out_end(json);
}

void render_frames_json(const GArray *frames, JsonOut *json, const char *key)
{
    json_out_array(json, key);
    for (guint i = 0; i < frames->len; i++) {
        const StackFrame *frame = &g_array_index(frames, StackFrame, i);
        json_out_object(json, NULL);
        render_address(json, "pc", frame->pc.value);
        json_out_string(json, "symbol", frame->symbol);
        if (frame->line)
            render_source_json(frame->line, json, "source");
        json_out_end(json);
    }
    json_out_end(json);
}
