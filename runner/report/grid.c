#include "runner/report/grid.h"

#include <string.h>

#include "runner/util/text.h"
#include "runner/util/ui.h"

#define PAGE_WIDTH 100

static char *column_key(const Cell *cell)
{
    return g_strjoin("\n", cell->axes[AXIS_KERNEL], cell->axes[AXIS_SCHEDULER],
                     cell->axes[AXIS_TOPOLOGY], NULL);
}

static char *square_key(const Cell *row, const Cell *column)
{
    g_autofree char *key = column_key(column);
    return g_strjoin("\n", key, row->axes[AXIS_SCENARIO], NULL);
}

/* After the last column of the same kernel, if there is one. */
static void add_column(Grid *grid, Cell *cell)
{
    guint place = grid->columns->len;
    for (guint i = 0; i < grid->columns->len; i++)
        if (g_str_equal(((Cell *)grid->columns->pdata[i])->axes[AXIS_KERNEL],
                        cell->axes[AXIS_KERNEL]))
            place = i + 1;
    g_ptr_array_insert(grid->columns, place, cell);
}

Grid *grid_new(const GPtrArray *cells)
{
    Grid *grid = g_new0(Grid, 1);
    grid->rows = g_ptr_array_new();
    grid->columns = g_ptr_array_new();
    grid->squares =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) columns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < cells->len; i++) {
        Cell *cell = cells->pdata[i];
        if (g_hash_table_add(rows, cell->axes[AXIS_SCENARIO]))
            g_ptr_array_add(grid->rows, cell);
        if (g_hash_table_add(columns, column_key(cell)))
            add_column(grid, cell);
        for (Axis axis = 0; axis < AXIS_SCENARIO; axis++)
            grid->shown[axis] |= !g_str_equal(cell->axes[axis], AXIS_DEFAULT);

        g_autofree char *key = square_key(cell, cell);
        if (!g_hash_table_contains(grid->squares, key))
            g_hash_table_insert(grid->squares, g_strdup(key), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(grid->squares, key), cell);
    }
    return grid;
}

void grid_free(Grid *grid)
{
    g_ptr_array_unref(grid->rows);
    g_ptr_array_unref(grid->columns);
    g_hash_table_unref(grid->squares);
    g_free(grid);
}

const GPtrArray *grid_square(const Grid *grid, guint row, guint column)
{
    g_autofree char *key = square_key(grid->rows->pdata[row], grid->columns->pdata[column]);
    return g_hash_table_lookup(grid->squares, key);
}

static const Cell *worst_of(const GPtrArray *square)
{
    const Cell *worst = square->pdata[0];
    for (guint i = 1; i < square->len; i++) {
        const Cell *cell = square->pdata[i];
        if (cell_is_problem(cell) != cell_is_problem(worst) ? cell_is_problem(cell)
                                                            : cell->verdict > worst->verdict)
            worst = cell;
    }
    return worst;
}

char *grid_square_text(const GPtrArray *square)
{
    if (!square)
        return g_strdup("-");
    const Cell *worst = worst_of(square);
    guint count = 0;
    for (guint i = 0; i < square->len; i++)
        count += g_str_equal(cell_state(square->pdata[i]), cell_state(worst));

    GString *text = g_string_new(cell_state(worst));
    if (cell_is_problem(worst))
        g_string_ascii_up(text);
    if (square->len > 1)
        g_string_append_printf(text, " %u/%u", count, square->len);
    if (cell_is_excused(worst))
        g_string_append_c(g_string_prepend_c(text, '('), ')');
    return g_string_free(text, FALSE);
}

static Style cell_style(const Cell *cell)
{
    if (cell->verdict == VERDICT_SKIP)
        return STYLE_DIM;
    if (cell->verdict == VERDICT_PASS)
        return STYLE_GOOD;
    return cell->verdict == VERDICT_FAIL && cell_is_problem(cell) ? STYLE_BAD : STYLE_WARN;
}

static guint safe_width(const char *text)
{
    g_autofree char *safe = text_safe(text);
    return text_width(safe);
}

static void print_field(FILE *stream, const char *text, Style style, guint width)
{
    g_autofree char *safe = text_safe(text);
    fprintf(stream, "%s%s%s%*s", ui_style(stream, style), safe, ui_style(stream, STYLE_PLAIN),
            (int)(MAX(width, text_width(safe)) - text_width(safe)), "");
}

static guint column_width(const Grid *grid, guint column)
{
    const Cell *first = grid->columns->pdata[column];
    guint width = 0;
    for (Axis axis = 0; axis < AXIS_SCENARIO; axis++)
        if (grid->shown[axis])
            width = MAX(width, safe_width(first->axes[axis]));
    for (guint row = 0; row < grid->rows->len; row++) {
        g_autofree char *text = grid_square_text(grid_square(grid, row, column));
        width = MAX(width, strlen(text));
    }
    return width + 2;
}

typedef struct {
    guint first, end; /* columns */
    guint margin;
    const guint *widths;
} Page;

static guint page_width(const Page *page, guint column)
{
    return column + 1 < page->end ? page->widths[column] : 0;
}

static void print_page(const Grid *grid, const Page *page, FILE *stream)
{
    for (Axis axis = 0; axis < AXIS_SCENARIO; axis++) {
        if (!grid->shown[axis])
            continue;
        print_field(stream, axis_names[axis], STYLE_DIM, page->margin);
        for (guint column = page->first; column < page->end; column++)
            print_field(stream, ((Cell *)grid->columns->pdata[column])->axes[axis], STYLE_BOLD,
                        page_width(page, column));
        fputc('\n', stream);
    }
    for (guint row = 0; row < grid->rows->len; row++) {
        const Cell *first = grid->rows->pdata[row];
        print_field(stream, first->axes[AXIS_SCENARIO], STYLE_PLAIN, page->margin);
        for (guint column = page->first; column < page->end; column++) {
            const GPtrArray *square = grid_square(grid, row, column);
            g_autofree char *text = grid_square_text(square);
            print_field(stream, text, square ? cell_style(worst_of(square)) : STYLE_DIM,
                        page_width(page, column));
        }
        fputc('\n', stream);
    }
    fputc('\n', stream);
}

static void print_pages(const Grid *grid, FILE *stream)
{
    g_autofree guint *widths = g_new(guint, grid->columns->len);
    Page page = {.margin = strlen("scheduler") + 2, .widths = widths};
    for (guint row = 0; row < grid->rows->len; row++) {
        const Cell *first = grid->rows->pdata[row];
        page.margin = MAX(page.margin, safe_width(first->axes[AXIS_SCENARIO]) + 2);
    }
    for (guint column = 0; column < grid->columns->len; column++)
        widths[column] = column_width(grid, column);

    for (; page.first < grid->columns->len; page.first = page.end) {
        guint used = page.margin + widths[page.end++];
        while (page.end < grid->columns->len && used + widths[page.end] <= PAGE_WIDTH)
            used += widths[page.end++];
        print_page(grid, &page, stream);
    }
}

void grid_print(const GPtrArray *cells, FILE *stream)
{
    g_autoptr(Grid) grid = grid_new(cells);
    print_pages(grid, stream);
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = cells->pdata[i];
        if (cell->verdict <= VERDICT_PASS)
            continue;
        g_autofree char *reason = g_strndup(cell_reason(cell), strcspn(cell_reason(cell), "\n"));
        g_autofree char *line =
            g_strdup_printf("%s%s%s%s", cell->name, cell_is_excused(cell) ? " (allowed)" : "",
                            cell->source ? ": " : "", cell->source ? reason : "");
        print_field(stream, cell_state(cell), cell_style(cell), strlen("missing "));
        print_field(stream, line, STYLE_PLAIN, 0);
        fputc('\n', stream);
    }
    g_autofree char *tally = cells_tally(cells);
    fprintf(stream, "%s: %s\n", verdict_name(cells_verdict(cells)), tally);
}
