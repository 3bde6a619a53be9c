#include "runner/base/text_table.h"

#include "runner/base/text.h"

#include <stdlib.h>

typedef struct {
    const char *lead; /* the text before it */
    gboolean left;
    guint min_width, max_width;
    guint widest; /* of its cells */
} TableColumn;

typedef struct {
    const char *text;
    Style style;
} TableCell;

struct TextTable {
    GArray *columns; /* TableColumn */
    GPtrArray *rows; /* a GArray of TableCell for each */
    GPtrArray *strings;
};

static const char *keep(TextTable *table, char *text)
{
    g_ptr_array_add(table->strings, text);
    return text;
}

TextTable *table_new(const char *layout)
{
    TextTable *table = g_new(TextTable, 1);
    *table = (TextTable){.columns = g_array_new(FALSE, FALSE, sizeof(TableColumn)),
                         .rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                         .strings = g_ptr_array_new_with_free_func(g_free)};
    for (const char *percent; (percent = strchr(layout, '%')); layout = strchr(percent, 's') + 1) {
        TableColumn column = {.lead = keep(table, g_strndup(layout, percent - layout)),
                              .left = percent[1] == '-'};
        const char *width = percent + 1 + column.left;
        column.min_width = strtoul(width, NULL, 10);
        column.max_width = *width == '*' ? G_MAXUINT : column.min_width;
        g_array_append_val(table->columns, column);
    }
    return table;
}

void table_free(TextTable *table)
{
    g_array_unref(table->columns);
    g_ptr_array_unref(table->rows);
    g_ptr_array_unref(table->strings);
    g_free(table);
}

static TableColumn *column_at(const TextTable *table, guint index)
{
    g_assert(index < table->columns->len);
    return &g_array_index(table->columns, TableColumn, index);
}

void table_limit_width(TextTable *table, guint column, guint min_width, guint max_width)
{
    column_at(table, column)->min_width = min_width;
    column_at(table, column)->max_width = max_width;
}

void table_cell(TextTable *table, Style style, const char *format, ...)
{
    g_autofree char *text = TEXT_FORMAT_REST(format);
    GArray *row = table->rows->pdata[table->rows->len - 1];
    TableCell cell = {.text = keep(table, text_safe(text)), .style = style};
    g_array_append_val(row, cell);
    /* The first cell counts only once the row has a second. */
    for (guint i = row->len == 2 ? 0 : row->len - 1; row->len > 1 && i < row->len; i++) {
        TableColumn *column = column_at(table, i);
        column->widest = MAX(column->widest, text_width(g_array_index(row, TableCell, i).text));
    }
}

void table_row(TextTable *table, Style style, ...)
{
    g_ptr_array_add(table->rows, g_array_new(FALSE, FALSE, sizeof(TableCell)));
    va_list cells;
    va_start(cells, style);
    for (const char *text; (text = va_arg(cells, const char *));)
        table_cell(table, style, "%s", text);
    va_end(cells);
}

const char *table_format(TextTable *table, const char *format, ...)
{
    return keep(table, TEXT_FORMAT_REST(format));
}

static guint width_of(const TableColumn *column)
{
    return CLAMP(column->widest, column->min_width, column->max_width);
}

/* Lays out the first column, and those from @first up to @end. With a @stream, has its styles. */
static void lay_out(const TextTable *table, guint first, guint end, FILE *stream, GString *text)
{
    for (guint r = 0; r < table->rows->len; r++) {
        const GArray *row = table->rows->pdata[r];
        guint row_end = MIN(end, row->len);
        for (guint i = 0; i < row_end; i = i ? i + 1 : first) {
            const TableColumn *column = column_at(table, i);
            const TableCell *cell = &g_array_index(row, TableCell, i);
            int padding = MAX((int)width_of(column) - (int)text_width(cell->text), 0);
            gboolean styled = stream && cell->style != STYLE_PLAIN;
            g_string_append_printf(text, "%s%*s%s%s%s%*s", column->lead, column->left ? 0 : padding,
                                   "", styled ? ui_style(stream, cell->style) : "", cell->text,
                                   styled ? ui_style(stream, STYLE_PLAIN) : "",
                                   column->left && i + 1 < row_end ? padding : 0, "");
        }
        g_string_append_c(text, '\n');
    }
}

void table_append(const TextTable *table, GString *text)
{
    lay_out(table, 1, table->columns->len, NULL, text);
}

void table_print(const TextTable *table, FILE *stream)
{
    g_autoptr(GString) text = g_string_new("");
    lay_out(table, 1, table->columns->len, stream, text);
    fputs(text->str, stream);
}

static guint room_for(const TextTable *table, guint index)
{
    return text_width(column_at(table, index)->lead) + width_of(column_at(table, index));
}

void table_print_pages(const TextTable *table, guint page_width, FILE *stream)
{
    for (guint first = 1, end = 1; first < table->columns->len; first = end) {
        guint used = room_for(table, 0) + room_for(table, end++);
        while (end < table->columns->len && used + room_for(table, end) <= page_width)
            used += room_for(table, end++);
        g_autoptr(GString) text = g_string_new("");
        lay_out(table, first, end, stream, text);
        fprintf(stream, "%s\n", text->str);
    }
}
