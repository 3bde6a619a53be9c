#include "runner/results/report/formats/markdown_commands.h"

#include <string.h>

#include "runner/results/input/commands.h"
#include "runner/results/report/formats/format.h"

/* GitHub refuses a job summary of more than 1 MiB. */
#define OUTPUT_BYTES 2048
#define MAX_OUTPUTS 40
#define MAX_SUBTESTS 1500
#define MAX_FIGURES 500
#define MAX_REMARK_BYTES 100

/* A fence that is longer than any run of backticks in the text keeps the text inside it. */
static void put_fenced(FILE *stream, const char *text)
{
    size_t longest = 2;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        longest = MAX(longest, strspn(at, "`"));
    g_autofree char *fence = g_strnfill(longest + 1, '`');
    fprintf(stream, "%stext\n%s%s\n\n", fence, text, fence);
}

void markdown_put_output(FILE *stream, const GPtrArray *cells)
{
    guint count = 0;
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = cells->pdata[i];
        g_autoptr(GPtrArray) failed = commands_failed(cell, OUTPUT_BYTES);
        for (guint n = 0; n < failed->len; n++) {
            const FailedCommand *command = failed->pdata[n];
            if (count == 0)
                fputs("### Failed commands\n\n", stream);
            if (count++ >= MAX_OUTPUTS)
                continue;
            markdown_put(stream, "**", cell->name, "**: ");
            markdown_put(stream, "", command->title, "\n\n");
            if (*command->output)
                put_fenced(stream, command->output);
        }
    }
    if (count > MAX_OUTPUTS)
        fprintf(stream, "And %u more, in report.html.\n\n", count - MAX_OUTPUTS);
}

typedef struct {
    FILE *stream;
    gboolean failures; /* which kind of row is being written */
    const Cell *cell;
    guint count;
} SubtestRows;

static void put_subtest(const Subtest *subtest, void *data)
{
    SubtestRows *rows = data;
    if ((subtest->outcome == SUBTEST_FAIL) != rows->failures || rows->count++ >= MAX_SUBTESTS)
        return;
    g_autofree char *remark = g_strndup(subtest->remark, MAX_REMARK_BYTES);
    fprintf(rows->stream, rows->failures ? "| **%s** | " : "| %s | ",
            subtest_outcome_names[subtest->outcome]);
    markdown_put(rows->stream, "", rows->cell->name, " | ");
    markdown_put(rows->stream, "", subtest->name, " | ");
    markdown_put(rows->stream, "", remark, " |\n");
}

static void put_subtest_table(SubtestRows *rows, const GPtrArray *cells, gboolean failures)
{
    fputs("| outcome | run | subtest | remark |\n|---|---|---|---|\n", rows->stream);
    rows->failures = failures;
    for (guint i = 0; i < cells->len; i++) {
        rows->cell = cells->pdata[i];
        subtests_of_cell(rows->cell, put_subtest, rows);
    }
    fputc('\n', rows->stream);
}

void markdown_put_subtests(FILE *stream, const GPtrArray *cells)
{
    guint counts[SUBTEST_OUTCOME_COUNT] = {0}, total = 0;
    for (guint i = 0; i < cells->len; i++)
        total += subtests_count(cells->pdata[i], counts);
    if (!total)
        return;
    g_autofree char *summary = subtests_summary(counts);
    fprintf(stream, "### Subtests\n\n%s.\n\n", summary);
    SubtestRows rows = {.stream = stream};
    if (counts[SUBTEST_FAIL])
        put_subtest_table(&rows, cells, TRUE);
    if (total > counts[SUBTEST_FAIL]) {
        fputs("<details><summary>Those that did not fail</summary>\n\n", stream);
        put_subtest_table(&rows, cells, FALSE);
        fputs("</details>\n\n", stream);
    }
    if (total > MAX_SUBTESTS)
        fprintf(stream, "And %u more, in junit.xml.\n\n", total - MAX_SUBTESTS);
}

void markdown_put_figures(FILE *stream, const GPtrArray *cells)
{
    guint count = 0;
    for (guint i = 0; i < cells->len && count <= MAX_FIGURES; i++) {
        const Cell *cell = cells->pdata[i];
        g_auto(GStrv) figures = commands_figures(cell);
        for (char **figure = figures; *figure; figure++) {
            if (count == 0)
                fputs("### The commands' figures\n\n| run | figure |\n|---|---|\n", stream);
            if (count++ >= MAX_FIGURES)
                break;
            markdown_put(stream, "| ", cell->name, " | ");
            markdown_put(stream, "", *figure, " |\n");
        }
    }
    if (count)
        fputs(count > MAX_FIGURES ? "| and more, in metrics.csv | |\n\n" : "\n", stream);
}
