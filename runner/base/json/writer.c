#include "runner/base/json/writer.h"

#include <math.h>

#define MAX_DEPTH 256

struct JsonOut {
    FILE *file;
    guint pretty_depth;
    guint depth;
    gboolean has_member;
    char closers[MAX_DEPTH];
};

JsonOut *json_out_new(FILE *file, guint pretty_depth)
{
    JsonOut *out = g_new0(JsonOut, 1);
    out->file = file;
    out->pretty_depth = pretty_depth;
    return out;
}

void json_out_free(JsonOut *out)
{
    g_free(out);
}

static void write_string(JsonOut *out, const char *text)
{
    const char *end = text;
    while (g_ascii_isprint(*end) && *end != '"' && *end != '\\')
        end++;
    putc_unlocked('"', out->file);
    fwrite_unlocked(text, 1, end - text, out->file);
    /* json-glib lets U+001F through bare, and leaves the controls that drive terminals. */
    g_autofree char *rest = *end ? g_utf8_make_valid(end, -1) : NULL;
    for (const char *at = rest; at && *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c == '"' || c == '\\' || c == '\n')
            fprintf(out->file, "\\%c", c == '\n' ? 'n' : (char)c);
        else if (g_unichar_iscntrl(c))
            fprintf(out->file, "\\u%04x", c);
        else
            fwrite_unlocked(at, 1, g_utf8_next_char(at) - at, out->file);
    }
    putc_unlocked('"', out->file);
}

static gboolean is_pretty(const JsonOut *out)
{
    return out->depth > 0 && out->depth <= out->pretty_depth;
}

static void begin_value(JsonOut *out, const char *key)
{
    if (out->depth > 0 && out->has_member)
        putc_unlocked(',', out->file);
    if (is_pretty(out))
        fprintf(out->file, "\n%*s", (int)out->depth, "");
    if (key) {
        write_string(out, key);
        fputs_unlocked(out->pretty_depth ? ": " : ":", out->file);
    }
}

static void end_value(JsonOut *out)
{
    out->has_member = TRUE;
    if (out->depth == 0)
        putc_unlocked('\n', out->file);
}

static void write_literal(JsonOut *out, const char *key, const char *literal)
{
    begin_value(out, key);
    fputs_unlocked(literal, out->file);
    end_value(out);
}

static void open_container(JsonOut *out, const char *key, const char brackets[2])
{
    g_assert(out->depth < MAX_DEPTH);
    begin_value(out, key);
    putc_unlocked(brackets[0], out->file);
    out->closers[out->depth++] = brackets[1];
    out->has_member = FALSE;
}

void json_out_object(JsonOut *out, const char *key)
{
    open_container(out, key, "{}");
}

void json_out_array(JsonOut *out, const char *key)
{
    open_container(out, key, "[]");
}

void json_out_end(JsonOut *out)
{
    g_assert(out->depth > 0);
    if (is_pretty(out) && out->has_member)
        fprintf(out->file, "\n%*s", (int)out->depth - 1, "");
    putc_unlocked(out->closers[--out->depth], out->file);
    end_value(out);
}

void json_out_string(JsonOut *out, const char *key, const char *value)
{
    if (!value) {
        json_out_null(out, key);
        return;
    }
    begin_value(out, key);
    write_string(out, value);
    end_value(out);
}

void json_out_strings(JsonOut *out, const char *key, const char *const *values)
{
    json_out_array(out, key);
    for (; values && *values; values++)
        json_out_string(out, NULL, *values);
    json_out_end(out);
}

void json_out_string_array(JsonOut *out, const char *key, const GPtrArray *values)
{
    json_out_array(out, key);
    for (guint i = 0; i < values->len; i++)
        json_out_string(out, NULL, values->pdata[i]);
    json_out_end(out);
}

static void write_integer(JsonOut *out, const char *key, guint64 magnitude, gboolean negative)
{
    char digits[24] = "";
    char *first = digits + sizeof(digits) - 1;
    do {
        *--first = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude);
    if (negative)
        *--first = '-';
    write_literal(out, key, first);
}

void json_out_int(JsonOut *out, const char *key, gint64 value)
{
    write_integer(out, key, value < 0 ? -(guint64)value : (guint64)value, value < 0);
}

void json_out_uint(JsonOut *out, const char *key, guint64 value)
{
    write_integer(out, key, value, FALSE);
}

void json_out_number(JsonOut *out, const char *key, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    /* Large values keep their fraction too, such as an event's time after hours. */
    const char *format = fabs(value) < 1e7 ? "%.10g" : "%.15g";
    if (!isfinite(value))
        json_out_null(out, key);
    else if (value == floor(value) && fabs(value) < 9e18)
        json_out_int(out, key, (gint64)value);
    else
        write_literal(out, key, g_ascii_formatd(text, sizeof(text), format, value));
}

void json_out_bool(JsonOut *out, const char *key, gboolean value)
{
    write_literal(out, key, value ? "true" : "false");
}

void json_out_null(JsonOut *out, const char *key)
{
    write_literal(out, key, "null");
}

static void write_member(G_GNUC_UNUSED JsonObject *object, const char *key, JsonNode *node,
                         void *out)
{
    json_out_node(out, key, node);
}

void json_out_node(JsonOut *out, const char *key, JsonNode *node)
{
    if (!node || JSON_NODE_HOLDS_NULL(node) || out->depth == MAX_DEPTH) {
        json_out_null(out, key);
    } else if (JSON_NODE_HOLDS_OBJECT(node)) {
        json_out_object(out, key);
        json_object_foreach_member(json_node_get_object(node), write_member, out);
        json_out_end(out);
    } else if (JSON_NODE_HOLDS_ARRAY(node)) {
        JsonArray *array = json_node_get_array(node);
        json_out_array(out, key);
        for (guint i = 0; i < json_array_get_length(array); i++)
            json_out_node(out, NULL, json_array_get_element(array, i));
        json_out_end(out);
    } else if (json_node_get_value_type(node) == G_TYPE_STRING) {
        json_out_string(out, key, json_node_get_string(node));
    } else if (json_node_get_value_type(node) == G_TYPE_BOOLEAN) {
        json_out_bool(out, key, json_node_get_boolean(node));
    } else if (json_node_get_value_type(node) == G_TYPE_INT64) {
        json_out_int(out, key, json_node_get_int(node));
    } else {
        json_out_number(out, key, json_node_get_double(node));
    }
}
