#include <string.h>

#include "runner/report/excerpt.h"
#include "runner/report/formats/format.h"
#include "runner/report/grid.h"
#include "runner/util/text.h"

/* GitHub refuses a job summary of more than 1 MiB. */
#define MAX_LISTED 100
#define MAX_REASONS 5
#define MAX_REASON_CHARACTERS 400
#define MAX_SQUARES 10000

/* Whether a colon before @text would be part of an address or of an emoji's name. */
static gboolean begins_markup(const char *text)
{
    return *text == '/' || text[strspn(text, G_CSET_a_2_z G_CSET_DIGITS "_+-")] == ':';
}

char *markdown_escape(const char *text)
{
    g_autofree char *safe = text_safe(text);
    GString *escaped = g_string_new("");
    for (const char *c = safe; *c; c++) {
        if (strchr("<>&|@$", *c) || (*c == ':' && begins_markup(c + 1)))
            g_string_append_printf(escaped, "&#%d;", *c);
        else if (strchr("\\`*_[]#~!", *c) || (c == safe && strchr("+-=", *c)))
            g_string_append_printf(escaped, "\\%c", *c);
        else
            g_string_append_c(escaped, *c);
    }
    return g_string_free(escaped, FALSE);
}

static void put(FILE *stream, const char *before, const char *text, const char *after)
{
    g_autofree char *escaped = markdown_escape(text);
    fprintf(stream, "%s%s%s", before, escaped, after);
}

static void put_heading_row(FILE *stream, const Grid *grid)
{
    fputs("| scenario |", stream);
    for (guint column = 0; column < grid->columns->len; column++) {
        const Cell *first = grid->columns->pdata[column];
        for (Axis axis = 0; axis < AXIS_SCENARIO; axis++)
            if (grid->shown[axis])
                put(stream, axis ? "<br>" : " ", first->axes[axis], "");
        fputs(" |", stream);
    }
    fputs("\n|---|", stream);
    for (guint column = 0; column < grid->columns->len; column++)
        fputs("---|", stream);
    fputc('\n', stream);
}

static void put_grid(FILE *stream, const Grid *grid)
{
    put_heading_row(stream, grid);
    for (guint row = 0; row < grid->rows->len; row++) {
        put(stream, "| ", ((Cell *)grid->rows->pdata[row])->axes[AXIS_SCENARIO], " |");
        for (guint column = 0; column < grid->columns->len; column++) {
            const GPtrArray *square = grid_square(grid, row, column);
            g_autofree char *text = grid_square_text(square);
            const char *bold = square && cells_verdict(square) > VERDICT_PASS ? "**" : "";
            fprintf(stream, " %s%s%s |", bold, text, bold);
        }
        fputc('\n', stream);
    }
}

static void put_reason(FILE *stream, const char *reason)
{
    g_autofree char *raw = excerpt_first_line(reason);
    g_autofree char *line = g_utf8_make_valid(raw, -1);
    gboolean too_long = g_utf8_strlen(line, -1) > MAX_REASON_CHARACTERS;
    if (too_long)
        *g_utf8_offset_to_pointer(line, MAX_REASON_CHARACTERS) = '\0';
    put(stream, "  - ", line, too_long ? "...\n" : "\n");
}

static void put_cell(FILE *stream, const Cell *cell)
{
    fprintf(stream, "- **%s** ", cell_state(cell));
    put(stream, "", cell->name, "\n");
    for (guint i = 0; i < MIN(cell->reasons->len, MAX_REASONS); i++)
        put_reason(stream, cell->reasons->pdata[i]);
    if (cell->reasons->len > MAX_REASONS)
        fputs("  - and more\n", stream);
    if (cell->reproduce)
        put(stream, "  - To reproduce: <code>", cell->reproduce, "</code>\n");
}

static void put_list(FILE *stream, const char *title, const GPtrArray *cells,
                     gboolean (*belongs)(const Cell *))
{
    guint count = 0;
    for (guint i = 0; i < cells->len; i++) {
        if (!belongs(cells->pdata[i]))
            continue;
        if (count == 0)
            fprintf(stream, "### %s\n\n", title);
        if (count++ < MAX_LISTED)
            put_cell(stream, cells->pdata[i]);
    }
    if (count > MAX_LISTED)
        fprintf(stream, "- and %u more, in report.html\n", count - MAX_LISTED);
    if (count)
        fputc('\n', stream);
}

static void begin(FILE *stream, const Catalog *catalog)
{
    g_autofree char *tally = cells_tally(catalog->cells);
    put(stream, "## ", catalog->title ? catalog->title : "coldread", ": ");
    fprintf(stream, "%s\n\n%s.\n\n", verdict_name(cells_verdict(catalog->cells)), tally);
    put_list(stream, "What went wrong", catalog->cells, cell_is_problem);
    put_list(stream, "Allowed to fail", catalog->cells, cell_is_excused);

    g_autoptr(Grid) grid = grid_new(catalog->cells);
    if (grid->rows->len && (guint64)grid->rows->len * grid->columns->len <= MAX_SQUARES) {
        fputs("### Verdicts\n\n", stream);
        put_grid(stream, grid);
    }
}

const Format markdown_format = {"markdown", "summary.md", begin};
