#include "runner/base/text.h"
#include "runner/results/input/commands.h"
#include "runner/results/report/formats/format.h"
#include "runner/results/report/provenance.h"

#define MAX_OUTPUT_BYTES 16384

static void begin(FILE *stream, const ResultSet *results)
{
    guint count = results->cells->len, outcomes[SUBTEST_OUTCOME_COUNT] = {0};
    for (guint i = 0; i < results->cells->len; i++)
        count += subtests_count(results->cells->pdata[i], outcomes);
    fprintf(stream, "TAP version 13\n1..%u\n", count);
}

/* A "#" would begin a directive. meson does not honour TAP's "\#", so it is written as a code. */
static void put_line(FILE *stream, const char *text)
{
    g_autofree char *line = text_first_line(text);
    g_autofree char *safe = text_safe(line);
    g_autoptr(GString) escaped = g_string_new(safe);
    g_string_replace(escaped, "#", "\\x23", 0);
    fputs(escaped->str, stream);
}

static void put_comment(FILE *stream, const char *text)
{
    g_autofree char *safe = text_safe_lines(text);
    g_auto(GStrv) lines = g_strsplit(safe, "\n", -1);
    for (char **line = lines; *line; line++)
        fprintf(stream, "# %s\n", *line);
}

static void entry(FILE *stream, const ReportRun *run)
{
    const Cell *cell = run->detail->cell;
    fprintf(stream, "%s %u - ", cell->verdict > VERDICT_PASS ? "not ok" : "ok", run->index + 1);
    put_line(stream, cell->name);
    if (cell->verdict == VERDICT_SKIP) {
        fputs(" # SKIP ", stream);
        put_line(stream, cell_reason(cell));
    } else if (cell_is_excused(cell)) {
        fputs(" # TODO allowed to fail", stream);
    }
    fputc('\n', stream);
    g_autofree char *facts = provenance_and_notes(cell);
    put_comment(stream, g_strchomp(facts));
    if (cell->verdict <= VERDICT_PASS)
        return;

    g_autofree char *first = g_strdup_printf("%s: %s", cell_state(cell), cell_reason(cell));
    put_comment(stream, first);
    for (guint i = 1; i < cell->reasons->len; i++)
        put_comment(stream, cell->reasons->pdata[i]);
    g_autofree char *output = commands_failed_text(cell, MAX_OUTPUT_BYTES);
    put_comment(stream, g_strchomp(output));
    if (cell->reproduce)
        put_comment(stream, cell->reproduce);
}

typedef struct {
    FILE *stream;
    const Cell *cell;
    guint number;
} SubtestLines;

static void put_subtest(const Subtest *subtest, void *data)
{
    static const char *const directives[SUBTEST_OUTCOME_COUNT] = {
        [SUBTEST_SKIP] = "SKIP",
        [SUBTEST_KNOWN_FAILURE] = "TODO known failure",
        [SUBTEST_UNEXPECTED_PASS] = "TODO known failure"};
    SubtestLines *lines = data;
    gboolean failed = subtest->outcome == SUBTEST_FAIL || subtest->outcome == SUBTEST_KNOWN_FAILURE;
    g_autofree char *name = g_strconcat(lines->cell->name, ": ", subtest->name, NULL);
    fprintf(lines->stream, "%s %u - ", failed ? "not ok" : "ok", ++lines->number);
    put_line(lines->stream, name);
    const char *directive = subtest->outcome == SUBTEST_FAIL && cell_is_excused(lines->cell)
                                ? "TODO allowed to fail"
                                : directives[subtest->outcome];
    if (directive) {
        fprintf(lines->stream, " # %s%s", directive, *subtest->remark ? " " : "");
        put_line(lines->stream, subtest->remark);
    }
    fputc('\n', lines->stream);
    g_autofree char *diagnostics = g_strchomp(g_strdup(subtest->diagnostics));
    if (!directive)
        put_comment(lines->stream, subtest->remark);
    put_comment(lines->stream, diagnostics);
}

/* Subtests follow the runs, as plain tests: prove and meson do not count nested ones. */
static void end(FILE *stream, const ResultSet *results)
{
    SubtestLines lines = {.stream = stream, .number = results->cells->len};
    for (guint i = 0; i < results->cells->len; i++) {
        lines.cell = results->cells->pdata[i];
        subtests_of_cell(lines.cell, put_subtest, &lines);
    }
}

const Format tap_format = {
    .name = "tap", .file = "report.tap", .begin = begin, .entry = entry, .end = end};
