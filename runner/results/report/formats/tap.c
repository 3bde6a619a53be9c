#include "runner/base/text.h"
#include "runner/results/report/formats/format.h"
#include "runner/results/report/provenance.h"

static void begin(FILE *stream, const ResultSet *results)
{
    fprintf(stream, "TAP version 13\n1..%u\n", results->cells->len);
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
    if (cell->reproduce)
        put_comment(stream, cell->reproduce);
}

const Format tap_format = {.name = "tap", .file = "report.tap", .begin = begin, .entry = entry};
