/* The table and the verdict that a run prints. */
#include "runner/base/text.h"
#include "runner/base/text_table.h"
#include "runner/run/guest/endings.h"
#include "runner/run/output/commands.h"
#include "runner/run/private.h"
#include "runner/run/verify.h"

#define MAX_ROWS 40
#define NAME_MIN_WIDTH 14
#define NAME_MAX_WIDTH 40
#define NOTEWORTHY_SHARE 0.005

static double highest_share(const Ledger *ledger, const Subject *subject)
{
    double highest = 0;
    for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++) {
        const Metric *metric = ledger->metrics->pdata[m];
        const Summary *summary = series_summary(ledger_series(subject, metric), WHOLE_RUN);
        highest = summary ? MAX(highest, summary_value(summary, metric)) : highest;
    }
    return highest;
}

static int by_pressure(const void *a, const void *b, void *ledger)
{
    double left = highest_share(ledger, *(Subject *const *)a),
           right = highest_share(ledger, *(Subject *const *)b);
    return (left < right) - (left > right);
}

/* Parents before their children, and shard-2 before shard-10. */
static int by_path(const void *a, const void *b)
{
    const char *left = (*(Subject *const *)a)->path, *right = (*(Subject *const *)b)->path;
    if (g_str_equal(left, ".") || g_str_equal(right, "."))
        return g_str_equal(right, ".") - g_str_equal(left, ".");
    g_autofree char *left_key = g_strdelimit(g_strdup(left), "/", '\001');
    g_autofree char *right_key = g_strdelimit(g_strdup(right), "/", '\001');
    return strverscmp(left_key, right_key);
}

static const char *row_name(const Run *run, const Subject *subject, gboolean as_tree,
                            TextTable *table)
{
    gboolean is_root = g_str_equal(subject->path, ".");
    const char *name = is_root ? run->scenario->root : subject->path;
    int depth = !is_root;
    for (const char *slash; as_tree && !is_root && (slash = strchr(name, '/')); depth++)
        name = slash + 1;
    const char *mark = !subject->complete ? " (partial)" : !subject->alive ? " (removed)" : "";
    return table_format(table, "%*s%s%s", 2 * depth, "", name, mark);
}

static void add_row(const Ledger *ledger, const Subject *subject, const char *name,
                    TextTable *table)
{
    table_row(table, STYLE_PLAIN, name, NULL);
    for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++) {
        const Metric *metric = ledger->metrics->pdata[m];
        const Summary *summary = series_summary(ledger_series(subject, metric), WHOLE_RUN);
        double share = summary ? summary_value(summary, metric) : 0;
        Style style = share >= 0.5 ? STYLE_WARN : share < 0.0005 ? STYLE_DIM : STYLE_PLAIN;
        table_cell(table, style, summary ? "%.1f" : "-", share * 100);
    }
    double shares[TREND_CELLS];
    trend_shares(&subject->trend, ledger->now_us, shares);
    g_autofree char *line = text_sparkline(shares, TREND_CELLS, ui_has_unicode());
    table_cell(table, STYLE_PLAIN, "%s", g_strchomp(line));
}

static void print_notes(const Ledger *ledger, FILE *stream)
{
    const char *last_reason = NULL;
    for (PsiMetric m = 0; m < PSI_METRIC_COUNT; m++) {
        const Metric *metric = ledger->metrics->pdata[m];
        WorstLeaf worst = ledger_worst_leaf(ledger, metric);
        if (worst.subject && worst.value >= NOTEWORTHY_SHARE) {
            g_autofree char *path = text_safe(worst.subject->path);
            fprintf(stream, "Worst %s: %s at %.1f%%, %.1f points above the mean of the leaves.\n",
                    metric->name, path, worst.value * 100, (worst.value - worst.mean) * 100);
        }
        if (metric->absent && g_strcmp0(metric->absent, last_reason) != 0)
            fprintf(stream, "%sNo %s: %s.%s\n", ui_style(stream, STYLE_DIM),
                    m == 0 ? "pressure" : metric->name, metric->absent,
                    ui_style(stream, STYLE_PLAIN));
        last_reason = metric->absent;
    }
}

void run_print_table(const Run *run, FILE *stream)
{
    const Ledger *ledger = run->ledger;
    if (ledger->now_us == 0)
        return;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_ptr_array_extend(rows, ledger->cgroups, NULL, NULL);
    gboolean as_tree = rows->len <= MAX_ROWS;
    if (!as_tree) {
        g_ptr_array_sort_with_data(rows, by_pressure, (void *)ledger);
        g_ptr_array_set_size(rows, MAX_ROWS);
    }
    g_ptr_array_sort(rows, by_path);

    g_autoptr(TextTable) table = table_new("%-*s %5s %5s %5s %5s %5s %5s %5s  %s");
    table_limit_width(table, 0, NAME_MIN_WIDTH, NAME_MAX_WIDTH);
    table_row(table, STYLE_PLAIN, NULL);
    table_row(table, STYLE_BOLD, "stalled, %",
              "    cpu        memory         io       irq  highest pressure", NULL);
    table_row(table, STYLE_BOLD, "cgroup", "some", "full", "some", "full", "some", "full", "full",
              NULL);
    table_cell(table, STYLE_BOLD, "over %.1f s", (double)ledger->now_us / 1e6);
    for (guint i = 0; i < rows->len; i++)
        add_row(ledger, rows->pdata[i], row_name(run, rows->pdata[i], as_tree, table), table);
    if (!as_tree)
        table_row(table, STYLE_PLAIN,
                  table_format(table, "  and %u more, under less pressure",
                               ledger->cgroups->len - MAX_ROWS),
                  NULL);
    add_row(ledger, ledger->machine, "whole machine", table);
    table_print(table, stream);
    fputc('\n', stream);
    print_notes(ledger, stream);
}

static void print_item(const char *text, const char *bullet, FILE *stream)
{
    g_autofree char *safe = text_safe_lines(text);
    g_auto(GStrv) lines = g_strsplit(safe, "\n", -1);
    for (char **line = lines; *line; line++)
        fprintf(stream, "  %s%s\n", line == lines ? bullet : "    ", *line);
}

void run_print_verdict(const Run *run, FILE *stream)
{
    static const Style styles[] = {[VERDICT_SKIP] = STYLE_WARN,
                                   [VERDICT_PASS] = STYLE_GOOD,
                                   [VERDICT_BROKEN] = STYLE_BAD,
                                   [VERDICT_FAIL] = STYLE_BAD};
    commands_print(run->workload, stream);
    verification_print(run->verification, stream);
    g_autofree char *word = g_ascii_strup(verdict_name(run->status.verdict), -1);
    g_autofree char *name = text_safe(run->scenario->name);
    g_autofree char *release = text_safe(run->view.kernel->release);
    fprintf(stream, "%s%s%s %s on %s\n", ui_style(stream, styles[run->status.verdict]), word,
            ui_style(stream, STYLE_PLAIN), name, release);
    for (guint i = 0; i < run->status.reasons->len; i++)
        print_item(((const Reason *)run->status.reasons->pdata[i])->text, "- ", stream);
    for (guint i = 0; i < run->status.warnings->len; i++)
        print_item(run->status.warnings->pdata[i], "warning: ", stream);
    g_autoptr(GPtrArray) stopped = endings_list_stopped(run->workload);
    for (guint i = 0; i < stopped->len; i++)
        print_item(stopped->pdata[i], "stopped: ", stream);
    FOR_EACH_MONITOR (run, active, print)
        active->monitor->print(&run->view, active->state, stream);
}
