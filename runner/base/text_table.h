/* Lays text out in columns, by the width that it takes on a terminal. Every cell is made safe for
 * a terminal, as by text_safe(). */
#pragma once

#include "runner/base/ui.h"

typedef struct TextTable TextTable;

/* @layout has a conversion like printf()'s for each column, after the text that leads up to it:
 *
 *     %7s  %-7s   on the right or the left of 7 columns; a longer cell pushes the rest of its row
 *     %*s  %-*s   as wide as the widest cell
 *     %s          as it is
 *
 * A row ends with its last cell, which is not padded on the right. */
TextTable *table_new(const char *layout);
void table_free(TextTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextTable, table_free)

/* Bounds the width of a "*" column. */
void table_limit_width(TextTable *table, guint column, guint min_width, guint max_width);

/* Begins a row, with the strings up to NULL as its cells. A row may have fewer cells than the
 * layout. If it has just one, it is a remark, and widens no column. */
void table_row(TextTable *table, Style style, ...) G_GNUC_NULL_TERMINATED;

/* Adds a cell to the last row. */
void table_cell(TextTable *table, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A string for table_row(), which lasts as long as the table. */
const char *table_format(TextTable *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

void table_print(const TextTable *table, FILE *stream);

/* Prints as many columns at a time as fit in @page_width, each time after the first column and
 * before an empty line. */
void table_print_pages(const TextTable *table, guint page_width, FILE *stream);

/* Without styles. */
void table_append(const TextTable *table, GString *text);
