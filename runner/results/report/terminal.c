#include "runner/results/report/terminal.h"

#include <errno.h>
#include <string.h>

#include "host/base/files.h"
#include "runner/base/text.h"
#include "runner/base/ui.h"
#include "runner/results/report/excerpt.h"
#include "runner/results/report/grid.h"
#include "runner/results/report/when.h"

#define PAGE_WIDTH 100
#define GAP 2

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
    return width + GAP;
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
            print_field(stream, text, square ? cell_style(grid_square_worst(square)) : STYLE_DIM,
                        page_width(page, column));
        }
        fputc('\n', stream);
    }
    fputc('\n', stream);
}

static void print_pages(const Grid *grid, FILE *stream)
{
    g_autofree guint *widths = g_new(guint, grid->columns->len);
    Page page = {.margin = strlen("scheduler") + GAP, .widths = widths};
    for (guint row = 0; row < grid->rows->len; row++) {
        const Cell *first = grid->rows->pdata[row];
        page.margin = MAX(page.margin, safe_width(first->axes[AXIS_SCENARIO]) + GAP);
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

static void print_problem(const Cell *cell, FILE *stream)
{
    g_autoptr(GString) line = g_string_new(cell->name);
    g_autofree char *reason = excerpt_first_line(cell_reason(cell));
    if (cell_is_excused(cell))
        g_string_append(line, " (allowed)");
    if (cell->source)
        g_string_append_printf(line, ": %s", reason);
    print_field(stream, cell_state(cell), cell_style(cell), strlen("missing "));
    print_field(stream, line->str, STYLE_PLAIN, 0);
    fputc('\n', stream);
}

static void print_notes(const Cell *cell, FILE *stream)
{
    for (guint i = 0; i < cell->notes->len; i++) {
        g_autofree char *note = excerpt_first_line(cell->notes->pdata[i]);
        g_autofree char *line = g_strconcat(cell->name, ": ", note, NULL);
        print_field(stream, "note", STYLE_DIM, strlen("missing "));
        print_field(stream, line, STYLE_PLAIN, 0);
        fputc('\n', stream);
    }
}

void terminal_print_summary(const GPtrArray *cells, const char *dir)
{
    g_autoptr(Grid) grid = grid_new(cells);
    print_pages(grid, stdout);
    g_auto(GStrv) kernels = when_by_kernel(cells);
    for (char **line = kernels; *line; line++) {
        print_field(stdout, *line, STYLE_DIM, 0);
        putchar('\n');
    }
    for (guint i = 0; i < cells->len; i++)
        print_notes(cells->pdata[i], stdout);
    for (guint i = 0; i < cells->len; i++)
        if (((Cell *)cells->pdata[i])->verdict > VERDICT_PASS)
            print_problem(cells->pdata[i], stdout);
    g_autofree char *tally = cells_tally(cells);
    printf("%s: %s\n", verdict_name(cells_verdict(cells)), tally);
    if (fflush(stdout) == 0)
        ui_note(&(Ui){0}, "report: %s/report.html", dir);
}

int terminal_finish(int exit_code)
{
    if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
        return exit_code;
    g_autoptr(GError) error = NULL;
    files_fail(&error, "write to", "standard output");
    return error_report(error);
}
