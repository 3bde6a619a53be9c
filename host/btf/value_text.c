#include "host/btf/value_parts.h"

#define LINE_COLUMNS 76
#define NAME_COLUMNS 16 /* left free for the "name = " before a value */
#define INDENT "  "
#define DEFAULT_ELEMENTS 200
#define SHORTEST_RUN 8 /* of equal elements, to be shown as one */

typedef struct {
    ValueStyle style;
    guint budget;
} ValuePrinter;

static char *render(ValuePrinter *printer, const TypedValue *value, guint depth);

/* Puts @items in braces: on one line if they fit, otherwise a line each, or with @fill as many on
 * a line as fit. */
static char *enclose(const ValuePrinter *printer, GPtrArray *items, gboolean fill, guint depth)
{
    g_ptr_array_add(items, NULL);
    g_autofree char *line = g_strjoinv(", ", (char **)items->pdata);
    if (printer->style.one_line || !*line ||
        (!strchr(line, '\n') &&
         strlen(line) + depth * strlen(INDENT) <= LINE_COLUMNS - NAME_COLUMNS))
        return g_strdup_printf("{%s}", line);

    GString *text = g_string_new("{");
    gsize line_start = 0;
    for (char **item = (char **)items->pdata; *item; item++) {
        gsize columns = text->len - line_start + strlen(*item) + depth * strlen(INDENT);
        if (fill && line_start && columns < LINE_COLUMNS) {
            g_string_append_c(text, ' ');
        } else {
            g_string_append_c(text, '\n');
            line_start = text->len;
        }
        g_string_append(text, *item);
        g_string_append_c(text, ',');
    }
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    g_autofree char *indented = g_strjoinv("\n" INDENT, lines);
    g_string_printf(text, "%s\n}", indented);
    return g_string_free(text, FALSE);
}

static guint equal_run(const ValueParts *array, guint first)
{
    gsize stride = array->value.size / array->count;
    const guint8 *start = (const guint8 *)array->value.bytes + first * stride;
    guint length = stride ? 1 : array->count - first;
    while (first + length < array->count && memcmp(start, start + length * stride, stride) == 0)
        length++;
    return length;
}

static char *render_array(ValuePrinter *printer, const ValueParts *parts, guint depth)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    gboolean scalars = TRUE;
    guint i = 0;
    while (i < parts->count && items->len < printer->style.max_elements && printer->budget > 0) {
        TypedValue element = value_part(parts, i, NULL, NULL);
        g_autofree char *text = render(printer, &element, depth + 1);
        guint run = equal_run(parts, i);
        scalars = scalars && *text != '{';
        g_ptr_array_add(items, run < SHORTEST_RUN
                                   ? g_steal_pointer(&text)
                                   : g_strdup_printf("%s <repeats %u times>", text, run));
        i += run < SHORTEST_RUN ? 1 : run;
    }
    if (i < parts->count)
        g_ptr_array_add(items, g_strdup_printf("... %u more", parts->count - i));
    return enclose(printer, items, scalars, depth);
}

static char *render_record(ValuePrinter *printer, const ValueParts *parts, guint depth)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    guint i = 0;
    for (; i < parts->count && printer->budget > 0; i++) {
        const char *name;
        TypedValue member = value_part(parts, i, &name, NULL);
        g_autofree char *text = render(printer, &member, depth + 1);
        GString *item = g_string_new(NULL);
        value_append_escaped(item, name, strlen(name));
        g_string_append_printf(item, "%s%s", *name ? " = " : "", text);
        g_ptr_array_add(items, g_string_free(item, FALSE));
    }
    if (i < parts->count)
        g_ptr_array_add(items, g_strdup("..."));
    return enclose(printer, items, FALSE, depth);
}

static void append_scalar(const ValueStyle *style, const ValueParts *parts, GString *text)
{
    guint width = parts->value.bit_size ? parts->value.bit_size : 8 * parts->value.size;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    if (parts->enumerator)
        value_append_escaped(text, parts->enumerator, strlen(parts->enumerator));
    else if (parts->shape == VALUE_SHAPE_BOOL && parts->bits <= 1)
        g_string_append(text, parts->bits ? "true" : "false");
    else if (parts->shape == VALUE_SHAPE_FLOAT)
        g_string_append(text, g_ascii_formatd(digits, sizeof digits, "%g", parts->number));
    else if (parts->shape == VALUE_SHAPE_POINTER || style->hex)
        g_string_append_printf(text, "0x%" G_GINT64_MODIFIER "x",
                               parts->bits & (G_MAXUINT64 >> (64 - width)));
    else if (parts->shape == VALUE_SHAPE_SIGNED)
        g_string_append_printf(text, "%" G_GINT64_FORMAT, (gint64)parts->bits);
    else
        g_string_append_printf(text, "%" G_GUINT64_FORMAT, parts->bits);

    if (parts->shape == VALUE_SHAPE_POINTER && style->describe_pointer) {
        g_autofree char *note =
            style->describe_pointer(parts->bits, parts->value.type_id, style->data);
        if (note)
            g_string_append_printf(text, " %s", note);
    }
}

static char *render(ValuePrinter *printer, const TypedValue *value, guint depth)
{
    ValueParts parts = value_parts(value);
    printer->budget -= printer->budget > 0;
    if (parts.shape == VALUE_SHAPE_UNREADABLE || depth > VALUE_DEPTH_MAX)
        return g_strdup("<unreadable>");
    if (parts.shape == VALUE_SHAPE_ARRAY)
        return render_array(printer, &parts, depth);
    if (parts.shape == VALUE_SHAPE_RECORD)
        return render_record(printer, &parts, depth);

    GString *text = g_string_new(NULL);
    if (parts.shape == VALUE_SHAPE_BYTES) {
        TypedValue shown = parts.value;
        shown.size = MIN(parts.value.size, printer->style.max_elements);
        g_autofree char *hex = value_hex(&shown);
        g_string_append_printf(text, "<bytes %s%s>", hex,
                               shown.size < parts.value.size ? "..." : "");
    } else if (parts.shape == VALUE_SHAPE_TEXT) {
        g_string_append_c(text, '"');
        value_append_escaped(text, parts.value.bytes, parts.count);
        g_string_append_c(text, '"');
    } else {
        append_scalar(&printer->style, &parts, text);
    }
    return g_string_free(text, FALSE);
}

char *typed_value_text(const TypedValue *value, const ValueStyle *style)
{
    ValuePrinter printer = {.style = style ? *style : (ValueStyle){0}, .budget = VALUE_PARTS_MAX};
    if (!printer.style.max_elements)
        printer.style.max_elements = DEFAULT_ELEMENTS;
    return render(&printer, value, 0);
}
