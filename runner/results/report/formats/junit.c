#include "runner/base/text.h"
#include "runner/results/report/excerpt.h"
#include "runner/results/report/formats/format.h"
#include "runner/results/report/provenance.h"

#define MAX_TEXT_BYTES 16384

/* XML has no way at all to hold most control characters, U+FFFE or U+FFFF. */
static void put_text(FILE *stream, const char *text)
{
    g_autofree char *safe = text_safe_lines(text);
    g_autoptr(GString) legal = g_string_new(safe);
    g_string_replace(legal, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(legal, "\xef\xbf\xbf", "\\uffff", 0);
    g_autofree char *escaped = g_markup_escape_text(legal->str, legal->len);
    fputs(escaped, stream);
}

static void put_attribute(FILE *stream, const char *name, const char *value)
{
    g_autofree char *line = text_first_line(value);
    fprintf(stream, " %s=\"", name);
    put_text(stream, line);
    fputc('"', stream);
}

static void put_time(FILE *stream, double us)
{
    char seconds[G_ASCII_DTOSTR_BUF_SIZE];
    put_attribute(stream, "time", g_ascii_formatd(seconds, sizeof seconds, "%.3f", us / 1e6));
}

typedef enum { CASE_PASSED, CASE_FAILURE, CASE_ERROR, CASE_SKIPPED, CASE_COUNT } Case;

static Case case_of(const Cell *cell)
{
    if (cell_is_problem(cell))
        return cell->verdict == VERDICT_FAIL ? CASE_FAILURE : CASE_ERROR;
    return cell->verdict == VERDICT_PASS ? CASE_PASSED : CASE_SKIPPED;
}

static void begin(FILE *stream, const ResultSet *results)
{
    guint counts[CASE_COUNT] = {0};
    double wall_us = 0;
    for (guint i = 0; i < results->cells->len; i++) {
        const Cell *cell = results->cells->pdata[i];
        counts[case_of(cell)]++;
        wall_us += cell->wall_us;
    }
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", stream);
    for (guint inner = 0; inner < 2; inner++) {
        fputs(inner ? "<testsuite" : "<testsuites", stream);
        put_attribute(stream, "name", inner && results->title ? results->title : "coldread");
        fprintf(stream, " tests=\"%u\" failures=\"%u\" errors=\"%u\"", results->cells->len,
                counts[CASE_FAILURE], counts[CASE_ERROR]);
        if (inner)
            fprintf(stream, " skipped=\"%u\"", counts[CASE_SKIPPED]);
        put_time(stream, wall_us);
        fputs(">\n", stream);
    }
}

static void put_outcome(FILE *stream, const Cell *cell)
{
    static const char *const elements[] = {NULL, "failure", "error", "skipped"};
    const char *element = elements[case_of(cell)];
    g_autofree char *message =
        g_strconcat(cell_is_excused(cell) ? "allowed to fail: " : "", cell_reason(cell), NULL);
    fprintf(stream, "    <%s", element);
    put_attribute(stream, "message", message);
    if (cell_is_problem(cell))
        put_attribute(stream, "type", cell_state(cell));
    fputc('>', stream);
    for (guint i = 0; i < cell->reasons->len; i++) {
        put_text(stream, cell->reasons->pdata[i]);
        fputc('\n', stream);
    }
    if (cell->reproduce && cell->verdict != VERDICT_SKIP) {
        fputs("To reproduce: ", stream);
        put_text(stream, cell->reproduce);
    }
    fprintf(stream, "</%s>\n", element);
}

static void put_element(FILE *stream, const char *element, const char *text)
{
    if (!text || !*text)
        return;
    fprintf(stream, "    <%s>", element);
    put_text(stream, text);
    fprintf(stream, "</%s>\n", element);
}

static void entry(FILE *stream, const ReportRun *run)
{
    const Cell *cell = run->detail->cell;
    g_autofree char *class = g_strjoin("/", cell->axes[AXIS_KERNEL], cell->axes[AXIS_SCHEDULER],
                                       cell->axes[AXIS_TOPOLOGY], NULL);
    fputs("  <testcase", stream);
    put_attribute(stream, "name", cell->name);
    /* CI engines split a class name into packages at its dots. */
    put_attribute(stream, "classname", g_strdelimit(class, ".", '_'));
    put_time(stream, cell->wall_us);
    fputs(">\n", stream);
    if (cell->verdict != VERDICT_PASS)
        put_outcome(stream, cell);

    /* Not every CI engine takes properties on a test case, but all show its output. */
    const char *problem = cell->verdict > VERDICT_PASS ? cell->source : NULL;
    g_autofree char *postmortem =
        excerpt_file(problem, "postmortem.txt", KEEP_START, MAX_TEXT_BYTES);
    g_autofree char *console = excerpt_file(problem, "console.log", KEEP_END, MAX_TEXT_BYTES);
    g_autofree char *facts = provenance_and_notes(cell);
    g_autofree char *text = g_strconcat(facts, postmortem, NULL);
    put_element(stream, "system-out", text);
    put_element(stream, "system-err", console);
    fputs("  </testcase>\n", stream);
}

static void end(FILE *stream, G_GNUC_UNUSED const ResultSet *results)
{
    fputs("</testsuite>\n</testsuites>\n", stream);
}

const Format junit_format = {
    .name = "junit", .file = "junit.xml", .begin = begin, .entry = entry, .end = end};
