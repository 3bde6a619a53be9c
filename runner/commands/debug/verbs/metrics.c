/* Figures from the ledger of a live run. */
#include "runner/base/text.h"
#include "runner/base/text_table.h"
#include "runner/commands/debug/verbs/commands.h"
#include "runner/commands/debug/verbs/words.h"

#include <math.h>

#define TRACE_PREFIX "trace."
#define CALLS_SUFFIX ".calls"

static const struct {
    const char *key;
    double fraction;
} percentiles[] = {{"p50_us", 0.5}, {"p90_us", 0.9}, {"p99_us", 0.99}};

typedef struct {
    char *function;
    double calls;
    const Histogram *latency; /* NULL unless returns are traced */
} FunctionRow;

static const Summary *whole_run(const Subject *subject, const Metric *metric)
{
    return metric ? series_summary(ledger_series(subject, metric), WHOLE_RUN) : NULL;
}

static double total(const Subject *subject, const Metric *metric)
{
    const Summary *summary = whole_run(subject, metric);
    return summary ? summary->sum : metric->absent ? NAN : 0;
}

static int by_calls(const void *a, const void *b)
{
    const FunctionRow *first = a, *second = b;
    return (first->calls < second->calls) - (first->calls > second->calls);
}

static void row_clear(void *row)
{
    g_free(((FunctionRow *)row)->function);
}

static double percentile_us(const FunctionRow *row, guint index)
{
    return row->latency ? histogram_percentile_us(row->latency, percentiles[index].fraction) : NAN;
}

static void write_text(const GArray *rows, double lost, GString *text)
{
    g_autoptr(TextTable) table = table_new("%-36s %10s %9s %9s %9s");
    table_row(table, STYLE_PLAIN, "FUNCTION", "CALLS", "P50", "P90", "P99", NULL);
    for (guint i = 0; i < rows->len; i++) {
        const FunctionRow *row = &g_array_index(rows, FunctionRow, i);
        table_row(table, STYLE_PLAIN, row->function, NULL);
        table_cell(table, STYLE_PLAIN, isnan(row->calls) ? "-" : "%.0f", row->calls);
        for (guint p = 0; p < G_N_ELEMENTS(percentiles); p++) {
            double us = percentile_us(row, p);
            g_autofree char *figure = isnan(us) ? g_strdup("-") : text_duration(us);
            table_cell(table, STYLE_PLAIN, "%s", figure);
        }
    }
    table_append(table, text);
    if (!isnan(lost))
        g_string_append_printf(text, "lost events: %.0f\n", lost);
}

gboolean command_trace(Debugger *debugger, const char *argument, const SectionOut *out,
                       GError **error)
{
    const Ledger *ledger = run_view(debugger->run)->ledger;
    const Metric *lost = ledger_metric(ledger, TRACE_PREFIX "lost");
    if (!lost)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "nothing is traced; start coldread with --trace POLICY");
    g_autofree char *path = *argument ? unquote(argument) : NULL;
    const Subject *subject = find_subject(ledger, path, error);
    if (!subject)
        return FALSE;

    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(FunctionRow));
    g_array_set_clear_func(rows, row_clear);
    for (guint i = 0; i < ledger->metrics->len; i++) {
        const Metric *calls = ledger->metrics->pdata[i];
        if (!g_pattern_match_simple(TRACE_PREFIX "*" CALLS_SUFFIX, calls->name))
            continue;
        const char *name = calls->name + strlen(TRACE_PREFIX);
        FunctionRow row = {.function = g_strndup(name, strlen(name) - strlen(CALLS_SUFFIX)),
                           .calls = total(subject, calls)};
        g_autofree char *latency = g_strconcat(TRACE_PREFIX, row.function, ".latency", NULL);
        const Summary *summary = whole_run(subject, ledger_metric(ledger, latency));
        row.latency = summary ? summary->histogram : NULL;
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, by_calls);

    if (out->text)
        write_text(rows, total(ledger->machine, lost), out->text);
    if (!out->json)
        return TRUE;
    json_out_object(out->json, out->key);
    json_out_number(out->json, "lost", total(ledger->machine, lost));
    json_out_array(out->json, "functions");
    for (guint i = 0; i < rows->len; i++) {
        const FunctionRow *row = &g_array_index(rows, FunctionRow, i);
        json_out_object(out->json, NULL);
        json_out_string(out->json, "name", row->function);
        json_out_number(out->json, "calls", row->calls);
        for (guint p = 0; p < G_N_ELEMENTS(percentiles); p++)
            json_out_number(out->json, percentiles[p].key, percentile_us(row, p));
        json_out_end(out->json);
    }
    json_out_end(out->json);
    json_out_end(out->json);
    return TRUE;
}
