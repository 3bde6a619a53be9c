#include "runner/commands/summary.h"

#include <errno.h>
#include <string.h>

#include "host/base/files.h"
#include "runner/base/text.h"
#include "runner/base/text_table.h"
#include "runner/results/history/history.h"
#include "runner/results/input/commands.h"
#include "runner/results/report/grid.h"
#include "runner/results/report/provenance.h"

#define PAGE_WIDTH 98
#define MAX_NEWS_OF_A_KIND 20
#define OUTPUT_BYTES 400

static Style cell_style(const Cell *cell)
{
    if (cell->verdict == VERDICT_SKIP)
        return STYLE_DIM;
    if (cell->verdict == VERDICT_PASS)
        return STYLE_GOOD;
    return cell->verdict == VERDICT_FAIL && cell_is_problem(cell) ? STYLE_BAD : STYLE_WARN;
}

static void print_grid(const GPtrArray *cells)
{
    g_autoptr(Grid) grid = grid_new(cells);
    g_autoptr(GString) layout = g_string_new("%-*s");
    for (guint column = 0; column < grid->columns->len; column++)
        g_string_append(layout, "  %-*s");
    g_autoptr(TextTable) table = table_new(layout->str);
    table_limit_width(table, 0, strlen("scheduler"), G_MAXUINT);

    for (Axis axis = 0; axis < AXIS_SCENARIO; axis++) {
        if (!grid->shown[axis])
            continue;
        table_row(table, STYLE_DIM, axis_names[axis], NULL);
        for (guint column = 0; column < grid->columns->len; column++)
            table_cell(table, STYLE_BOLD, "%s", ((Cell *)grid->columns->pdata[column])->axes[axis]);
    }
    for (guint row = 0; row < grid->rows->len; row++) {
        table_row(table, STYLE_PLAIN, ((Cell *)grid->rows->pdata[row])->axes[AXIS_SCENARIO], NULL);
        for (guint column = 0; column < grid->columns->len; column++) {
            const GPtrArray *square = grid_square(grid, row, column);
            g_autofree char *text = grid_square_text(square);
            table_cell(table, square ? cell_style(grid_square_worst(square)) : STYLE_DIM, "%s",
                       text);
        }
    }
    table_print_pages(table, PAGE_WIDTH, stdout);
}

static void add_commands(TextTable *table, const Cell *cell)
{
    g_autofree char *output = g_strchomp(commands_failed_text(cell, OUTPUT_BYTES));
    g_auto(GStrv) lines = g_strsplit(g_strdelimit(output, "\t", ' '), "\n", -1);
    for (char **line = lines; *line; line++)
        table_row(table, STYLE_DIM, "", table_format(table, "  %s", *line), NULL);
}

static void print_remarks(const GPtrArray *cells)
{
    g_autoptr(TextTable) table = table_new("%-7s %s");
    g_auto(GStrv) kernels = provenance_by_kernel(cells);
    for (char **line = kernels; *line; line++)
        table_row(table, STYLE_DIM, *line, NULL);
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = cells->pdata[i];
        for (guint n = 0; n < cell->notes->len; n++) {
            g_autofree char *note = text_first_line(cell->notes->pdata[n]);
            table_row(table, STYLE_DIM, "note", NULL);
            table_cell(table, STYLE_PLAIN, "%s: %s", cell->name, note);
        }
    }
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = cells->pdata[i];
        if (cell->verdict <= VERDICT_PASS)
            continue;
        g_autofree char *reason = text_first_line(cell_reason(cell));
        table_row(table, cell_style(cell), cell_state(cell), NULL);
        table_cell(table, STYLE_PLAIN, "%s%s%s%s", cell->name,
                   cell_is_excused(cell) ? " (allowed)" : "", cell->source ? ": " : "",
                   cell->source ? reason : "");
        if (cell_is_problem(cell))
            add_commands(table, cell);
    }
    guint counts[SUBTEST_OUTCOME_COUNT] = {0}, total = 0;
    for (guint i = 0; i < cells->len; i++)
        total += subtests_count(cells->pdata[i], counts);
    g_autofree char *subtests = subtests_summary(counts);
    if (total)
        table_row(table, STYLE_PLAIN, table_format(table, "subtests: %s", subtests), NULL);
    table_print(table, stdout);
}

void summary_print_news(const History *history)
{
    static const Style styles[TREND_KIND_COUNT] = {
        [TREND_NEWLY_FAILING] = STYLE_BAD, [TREND_FIXED] = STYLE_GOOD, [TREND_FLAKY] = STYLE_WARN};
    g_autoptr(TextTable) table = table_new("%-13s  %s");
    g_autofree char *summary = history_summary(history);
    table_row(table, STYLE_BOLD, summary, NULL);
    guint listed[TREND_KIND_COUNT] = {0};
    for (guint i = 0; i < history->news->len; i++) {
        const Record *record = history->news->pdata[i];
        TrendKind kind = record->trend.kind;
        if (listed[kind]++ > MAX_NEWS_OF_A_KIND)
            continue;
        table_row(table, styles[kind], trend_kind_names[kind], NULL);
        if (listed[kind] > MAX_NEWS_OF_A_KIND) {
            table_cell(table, STYLE_DIM, "and %u more, in report.html",
                       history->counts[kind] - MAX_NEWS_OF_A_KIND);
            continue;
        }
        g_autofree char *name = record_name(record), *story = record_story(history, record);
        table_cell(table, STYLE_PLAIN, "%s", name);
        table_row(table, STYLE_DIM, "", story, NULL);
    }
    table_print(table, stdout);
    putchar('\n');
}

void summary_print(const GPtrArray *cells, const char *dir)
{
    print_grid(cells);
    print_remarks(cells);
    g_autofree char *summary = cells_summary(cells);
    printf("%s: %s\n", verdict_name(cells_verdict(cells)), summary);
    if (fflush(stdout) == 0)
        ui_note(&(Ui){0}, "report: %s/report.html", dir);
}

int summary_flush(int exit_code)
{
    if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
        return exit_code;
    g_autoptr(GError) error = NULL;
    files_fail(&error, "write to", "standard output");
    return error_report(error);
}
