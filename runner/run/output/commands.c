#include "runner/run/output/commands.h"

#include "runner/base/text.h"
#include "runner/base/text_table.h"

#include <math.h>

/* Past this many cases, a command's passes are only counted; past it again, so is the rest. */
#define CASES_LISTED 100
#define COMMANDS_LISTED 50

void commands_write_result(const Workload *workload, JsonOut *out)
{
    json_out_array(out, "commands");
    for (guint i = 0; i < workload->instances->len; i++) {
        const WorkInstance *instance = workload->instances->pdata[i];
        const Work *work = instance->work;
        if (!instance->stderr_tail)
            continue;
        g_autofree char *command = work_describe(work);
        json_out_object(out, NULL);
        json_out_string(out, "name", work->name);
        json_out_string(out, "cgroup", work->cgroup);
        json_out_string(out, "command", command);
        if (instance->ended)
            json_out_int(out, "status", instance->status);
        else
            json_out_null(out, "status");
        json_out_bool(out, "stopped", instance->stopped);
        json_out_bool(out, "failed", instance->failed);
        json_out_number(out, "elapsed_us", instance->elapsed_us);
        json_out_string(out, "stdout", instance->stdout_name);
        json_out_string(out, "stderr", instance->stderr_name);
        if (work->figure_count) {
            json_out_object(out, "metrics");
            for (guint f = 0; f < work->figure_count; f++)
                json_out_number(out, work->figures[f].metric, instance->figures[f].value);
            json_out_end(out);
        }
        if (instance->tests)
            test_results_write(instance->tests, out);
        json_out_end(out);
    }
    json_out_end(out);
}

static const struct {
    const char *word, *counted;
    Style style;
} outcomes[OUTCOME_COUNT] = {
    [OUTCOME_PASS] = {.word = "pass", .counted = "passed", .style = STYLE_GOOD},
    [OUTCOME_FAIL] = {.word = "FAIL", .counted = "failed", .style = STYLE_BAD},
    [OUTCOME_SKIP] = {.word = "skip", .counted = "skipped", .style = STYLE_DIM},
    [OUTCOME_KNOWN_FAILURE] = {.word = "known", .counted = "failed as known", .style = STYLE_WARN},
    [OUTCOME_UNEXPECTED_PASS] = {.word = "fixed",
                                 .counted = "passed though known to fail",
                                 .style = STYLE_WARN},
};

static void add_case(TextTable *table, const TestCase *test)
{
    g_autofree char *name = test_case_name(test);
    const char *note = test->directive;

    table_row(table, outcomes[test->outcome].style, outcomes[test->outcome].word, NULL);
    table_cell(table, STYLE_PLAIN, "%s", name);
    if (note && !g_str_has_suffix(note, test->path->pdata[test->path->len - 1]))
        table_cell(table, STYLE_DIM, "%s", note);
}

static void add_cases(TextTable *table, const TestResults *results)
{
    const GPtrArray *cases = results->cases;
    guint listed = 0;

    for (guint i = 0; i < cases->len && listed < CASES_LISTED; i++) {
        const TestCase *test = cases->pdata[i];
        if (test->outcome == OUTCOME_PASS && cases->len > CASES_LISTED)
            continue;
        add_case(table, test);
        listed++;
    }
    g_autoptr(GString) counts = g_string_new("");
    for (CaseOutcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        guint count = test_results_count(results, outcome);
        if (count)
            g_string_append_printf(counts, "%s%u %s", counts->len ? ", " : "", count,
                                   outcomes[outcome].counted);
    }
    table_row(table, STYLE_PLAIN,
              table_format(table, "%s%s", cases->len ? counts->str : "no results",
                           listed < cases->len ? "; the reports list them all" : ""),
              NULL);
}

static char *figure_text(const FigureSpec *spec, double value)
{
    if (isnan(value))
        return g_strdup("absent");
    if (g_str_equal(spec->unit, "us") && value >= 1)
        return text_duration(value);
    if (g_str_has_prefix(spec->unit, "bytes") && value >= 0 && value < (double)G_MAXINT64) {
        g_autofree char *size = text_size((guint64)value);
        return g_strconcat(size, spec->unit + strlen("bytes"), NULL);
    }
    return g_strchomp(
        g_strdup_printf(fabs(value) >= 1000 ? "%.0f %s" : "%.4g %s", value, spec->unit));
}

static void print_command(const WorkInstance *instance, FILE *stream)
{
    const Work *work = instance->work;
    g_autofree char *elapsed =
        isnan(instance->elapsed_us) ? NULL : text_duration(instance->elapsed_us);
    g_autofree char *heading = g_strdup_printf(
        "%s%s%s, %s%s", work->name, work->cgroup ? " in " : "", work->cgroup ? work->cgroup : "",
        elapsed ? "which took " : "unfinished", elapsed ? elapsed : "");
    g_autofree char *safe = text_safe(heading);
    g_autoptr(TextTable) cases = table_new("  %-5s  %-*s  %s");
    g_autoptr(TextTable) figures = table_new("  %-*s  %s");

    fprintf(stream, "%s%s:%s\n", ui_style(stream, STYLE_BOLD), safe, ui_style(stream, STYLE_PLAIN));
    if (instance->tests)
        add_cases(cases, instance->tests);
    for (guint i = 0; i < work->figure_count; i++) {
        g_autofree char *text = figure_text(&work->figures[i], instance->figures[i].value);
        table_row(figures, STYLE_PLAIN, work->figures[i].metric, table_format(figures, "%s", text),
                  NULL);
    }
    table_print(cases, stream);
    table_print(figures, stream);
}

void commands_print(const Workload *workload, FILE *stream)
{
    guint count = 0;

    for (guint i = 0; i < workload->instances->len; i++) {
        const WorkInstance *instance = workload->instances->pdata[i];
        if ((instance->tests || instance->figures) && ++count <= COMMANDS_LISTED)
            print_command(instance, stream);
    }
    if (count > COMMANDS_LISTED)
        fprintf(stream, "and %u more commands, which result.json lists\n", count - COMMANDS_LISTED);
}
