#include <string.h>

#include "runner/base/text.h"
#include "runner/results/history/history.h"
#include "runner/results/report/formats/format.h"
#include "runner/results/report/formats/markdown_commands.h"
#include "runner/results/report/grid.h"
#include "runner/results/report/provenance.h"

/* GitHub refuses a job summary of more than 1 MiB. */
#define MAX_LISTED 100
#define MAX_REASONS 5
#define MAX_REASON_CHARACTERS 400
#define MAX_NOTES 10
#define MAX_RUN_ROWS 1000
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

void markdown_put(FILE *stream, const char *before, const char *text, const char *after)
{
    g_autofree char *escaped = markdown_escape(text);
    fprintf(stream, "%s%s%s", before, escaped, after);
}

static void put_grid(FILE *stream, const Grid *grid)
{
    fputs("| scenario |", stream);
    for (guint column = 0; column < grid->columns->len; column++) {
        const Cell *first = grid->columns->pdata[column];
        for (Axis axis = 0; axis < AXIS_SCENARIO; axis++)
            if (grid->shown[axis])
                markdown_put(stream, axis ? "<br>" : " ", first->axes[axis], "");
        fputs(" |", stream);
    }
    fputs("\n|---|", stream);
    for (guint column = 0; column < grid->columns->len; column++)
        fputs("---|", stream);
    fputc('\n', stream);

    for (guint row = 0; row < grid->rows->len; row++) {
        markdown_put(stream, "| ", ((Cell *)grid->rows->pdata[row])->axes[AXIS_SCENARIO], " |");
        for (guint column = 0; column < grid->columns->len; column++) {
            const GPtrArray *square = grid_square(grid, row, column);
            g_autofree char *text = grid_square_text(square);
            const char *bold = square && cells_verdict(square) > VERDICT_PASS ? "**" : "";
            fprintf(stream, " %s%s%s |", bold, text, bold);
        }
        fputc('\n', stream);
    }
}

static void put_lines(FILE *stream, const Cell *cell, const GPtrArray *lines, guint max_lines)
{
    fprintf(stream, "- **%s** ", cell_state(cell));
    markdown_put(stream, "", cell->name, "\n");
    for (guint i = 0; i < MIN(lines->len, max_lines); i++) {
        g_autofree char *raw = text_first_line(lines->pdata[i]);
        g_autofree char *line = g_utf8_make_valid(raw, -1);
        gboolean too_long = g_utf8_strlen(line, -1) > MAX_REASON_CHARACTERS;
        if (too_long)
            *g_utf8_offset_to_pointer(line, MAX_REASON_CHARACTERS) = '\0';
        markdown_put(stream, "  - ", line, too_long ? "...\n" : "\n");
    }
    if (lines->len > max_lines)
        fputs("  - and more\n", stream);
}

static void put_problem(FILE *stream, const Cell *cell)
{
    put_lines(stream, cell, cell->reasons, MAX_REASONS);
    if (cell->reproduce)
        markdown_put(stream, "  - To reproduce: <code>", cell->reproduce, "</code>\n");
}

static void put_notes(FILE *stream, const Cell *cell)
{
    put_lines(stream, cell, cell->notes, MAX_NOTES);
}

static gboolean has_notes(const Cell *cell)
{
    return cell->notes->len > 0;
}

static void put_list(FILE *stream, const char *title, const GPtrArray *cells,
                     gboolean (*belongs)(const Cell *), void (*put_cell)(FILE *, const Cell *))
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

static void put_runs(FILE *stream, const GPtrArray *cells)
{
    g_auto(GStrv) kernels = provenance_by_kernel(cells);
    fputs("### Runs\n\n", stream);
    for (guint i = 0; i < MAX_LISTED && kernels[i]; i++)
        markdown_put(stream, "- ", kernels[i], "\n");
    fputs("\n<details><summary>When each ran</summary>\n\n"
          "| run | verdict | started | kernel release |\n|---|---|---|---|\n",
          stream);
    for (guint i = 0; i < MIN(cells->len, MAX_RUN_ROWS); i++) {
        const Cell *cell = cells->pdata[i];
        g_autofree char *started = provenance_started(cell);
        markdown_put(stream, "| ", cell->name, " | ");
        fprintf(stream, "%s | %s", cell_state(cell), started);
        markdown_put(stream, " | ", cell->release ? cell->release : "", " |\n");
    }
    if (cells->len > MAX_RUN_ROWS)
        fprintf(stream, "| and %u more, in report.html | | | |\n", cells->len - MAX_RUN_ROWS);
    fputs("\n</details>\n\n", stream);
}

static void put_news(FILE *stream, const History *history)
{
    g_autofree char *summary = history_summary(history);
    fprintf(stream, "### What is new\n\nTonight %s.\n\n", summary);
    for (guint i = 0; i < history->warnings->len; i++)
        markdown_put(stream, "**Warning:** ", history->warnings->pdata[i], "\n\n");
    if (!history->news->len)
        return;
    fputs("| | test | since |\n|---|---|---|\n", stream);
    guint listed[TREND_KIND_COUNT] = {0};
    for (guint i = 0; i < history->news->len; i++) {
        const Record *record = history->news->pdata[i];
        TrendKind kind = record->trend.kind;
        if (listed[kind]++ > MAX_LISTED)
            continue;
        const char *bold = kind == TREND_NEWLY_FAILING ? "**" : "";
        fprintf(stream, "| %s%s%s | ", bold, trend_kind_names[kind], bold);
        if (listed[kind] > MAX_LISTED) {
            fprintf(stream, "and %u more, in report.html | |\n",
                    history->counts[kind] - MAX_LISTED);
            continue;
        }
        g_autofree char *name = record_name(record), *story = record_story(history, record);
        markdown_put(stream, "", name, " | ");
        markdown_put(stream, "", story, " |\n");
    }
    fputc('\n', stream);
}

static void begin(FILE *stream, const ResultSet *results)
{
    g_autofree char *summary = cells_summary(results->cells);
    markdown_put(stream, "## ", results->title ? results->title : "coldread", ": ");
    fprintf(stream, "%s\n\n%s.\n\n", verdict_name(cells_verdict(results->cells)), summary);
    if (results->history)
        put_news(stream, results->history);
    put_list(stream, "What went wrong", results->cells, cell_is_problem, put_problem);
    put_list(stream, "Allowed to fail", results->cells, cell_is_excused, put_problem);
    markdown_put_output(stream, results->cells);
    put_list(stream, "Warnings and stopped commands", results->cells, has_notes, put_notes);

    g_autoptr(Grid) grid = grid_new(results->cells);
    if (grid->rows->len && (guint64)grid->rows->len * grid->columns->len <= MAX_SQUARES) {
        fputs("### Verdicts\n\n", stream);
        put_grid(stream, grid);
        fputc('\n', stream);
    }
    markdown_put_subtests(stream, results->cells);
    markdown_put_figures(stream, results->cells);
    if (results->cells->len)
        put_runs(stream, results->cells);
}

const Format markdown_format = {.name = "markdown", .file = "summary.md", .begin = begin};
