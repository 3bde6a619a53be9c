#include "runner/base/text.h"
#include "runner/results/input/commands.h"
#include "runner/results/input/excerpt.h"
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

static Case case_of_subtest(const Cell *cell, SubtestOutcome outcome)
{
    if (outcome == SUBTEST_PASS || outcome == SUBTEST_UNEXPECTED_PASS)
        return CASE_PASSED;
    return outcome == SUBTEST_FAIL && !cell_is_excused(cell) ? CASE_FAILURE : CASE_SKIPPED;
}

/* Adds to @counts. FALSE if @cell has none. */
static gboolean count_subtests(const Cell *cell, guint counts[CASE_COUNT])
{
    guint outcomes[SUBTEST_OUTCOME_COUNT] = {0};
    guint total = subtests_count(cell, outcomes);
    for (SubtestOutcome outcome = 0; outcome < SUBTEST_OUTCOME_COUNT; outcome++)
        counts[case_of_subtest(cell, outcome)] += outcomes[outcome];
    return total > 0;
}

/* Leaves the tag open. */
static void put_counts(FILE *stream, const char *element, const char *name,
                       const guint counts[CASE_COUNT])
{
    fprintf(stream, "<%s", element);
    put_attribute(stream, "name", name);
    fprintf(stream, " tests=\"%u\" failures=\"%u\" errors=\"%u\"",
            counts[CASE_PASSED] + counts[CASE_FAILURE] + counts[CASE_ERROR] + counts[CASE_SKIPPED],
            counts[CASE_FAILURE], counts[CASE_ERROR]);
}

static void open_suite(FILE *stream, const char *name, const guint counts[CASE_COUNT],
                       double wall_us)
{
    put_counts(stream, "testsuite", name, counts);
    fprintf(stream, " skipped=\"%u\"", counts[CASE_SKIPPED]);
    put_time(stream, wall_us);
    fputs(">\n", stream);
}

static void begin(FILE *stream, const ResultSet *results)
{
    guint runs[CASE_COUNT] = {0}, all[CASE_COUNT] = {0};
    double wall_us = 0;
    for (guint i = 0; i < results->cells->len; i++) {
        const Cell *cell = results->cells->pdata[i];
        runs[case_of(cell)]++;
        all[case_of(cell)]++;
        count_subtests(cell, all);
        wall_us += cell->wall_us;
    }
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", stream);
    put_counts(stream, "testsuites", "coldread", all);
    put_time(stream, wall_us);
    fputs(">\n", stream);
    open_suite(stream, results->title ? results->title : "coldread", runs, wall_us);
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
    g_autofree char *output = commands_failed_text(cell, MAX_TEXT_BYTES);
    put_text(stream, output);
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

/* CI engines split a class name into packages at its dots. */
static void put_class(FILE *stream, const char *name)
{
    g_autofree char *class = g_strdup(name);
    put_attribute(stream, "classname", g_strdelimit(class, ".", '_'));
}

static void entry(FILE *stream, const ReportRun *run)
{
    const Cell *cell = run->detail->cell;
    g_autofree char *class = g_strjoin("/", cell->axes[AXIS_KERNEL], cell->axes[AXIS_SCHEDULER],
                                       cell->axes[AXIS_TOPOLOGY], NULL);
    fputs("  <testcase", stream);
    put_attribute(stream, "name", cell->name);
    put_class(stream, class);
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

typedef struct {
    FILE *stream;
    const Cell *cell;
} Suite;

static void put_subtest(const Subtest *subtest, void *data)
{
    static const char *const messages[SUBTEST_OUTCOME_COUNT] = {
        [SUBTEST_FAIL] = "failed",
        [SUBTEST_SKIP] = "skipped",
        [SUBTEST_KNOWN_FAILURE] = "known failure",
        [SUBTEST_UNEXPECTED_PASS] = "a known failure passed"};
    const Suite *suite = data;
    FILE *stream = suite->stream;
    fputs("  <testcase", stream);
    put_attribute(stream, "name", subtest->name);
    put_class(stream, suite->cell->name);
    put_time(stream, 0);
    fputs(">\n", stream);

    Case result = case_of_subtest(suite->cell, subtest->outcome);
    gboolean is_excused = subtest->outcome == SUBTEST_FAIL && result == CASE_SKIPPED;
    g_autofree char *message =
        g_strjoin(": ", is_excused ? "allowed to fail" : messages[subtest->outcome],
                  *subtest->remark ? subtest->remark : NULL, NULL);
    if (result == CASE_PASSED) {
        put_element(stream, "system-out", message);
    } else {
        const char *element = result == CASE_FAILURE ? "failure" : "skipped";
        fprintf(stream, "    <%s", element);
        put_attribute(stream, "message", message);
        if (result == CASE_FAILURE)
            put_attribute(stream, "type", "fail");
        fputc('>', stream);
        put_text(stream, subtest->diagnostics);
        fprintf(stream, "</%s>\n", element);
    }
    fputs("  </testcase>\n", stream);
}

/* A run's subtests are a suite of their own, whose time the run's case has already. */
static void end(FILE *stream, const ResultSet *results)
{
    fputs("</testsuite>\n", stream);
    for (guint i = 0; i < results->cells->len; i++) {
        const Cell *cell = results->cells->pdata[i];
        guint counts[CASE_COUNT] = {0};
        if (!count_subtests(cell, counts))
            continue;
        open_suite(stream, cell->name, counts, 0);
        subtests_of_cell(cell, put_subtest, &(Suite){.stream = stream, .cell = cell});
        fputs("</testsuite>\n", stream);
    }
    fputs("</testsuites>\n", stream);
}

const Format junit_format = {
    .name = "junit", .file = "junit.xml", .begin = begin, .entry = entry, .end = end};
