#include "runner/results/compare/print.h"

#include <math.h>

#include "runner/base/text.h"
#include "runner/base/text_table.h"
#include "runner/results/input/figures.h"
#include "runner/results/report/formats/format.h"

#define COLUMNS 8

static const char *const kind_names[CHANGE_KIND_COUNT] = {"regression", "improvement", "change",
                                                          "unclear", "same"};

static char *value_text(const Change *change, Side side)
{
    double value = change->typical[side];
    if (!change->cgroup)
        return g_strdup_printf("%.0f of %u", value * change->sides[side].count,
                               change->sides[side].count);
    if (!change->by_ratio)
        return g_strdup_printf("%.1f%%", value * 100);
    return figure_text(value, change->unit);
}

static char *amount_text(const Change *change, double amount)
{
    if (!change->by_ratio)
        return g_strdup_printf("%+.1f pt", CLAMP(amount, -1e3, 1e3) * 100);
    return amount >= 9 ? g_strdup_printf("x%.3g", amount + 1)
                       : g_strdup_printf("%+.0f%%", amount * 100);
}

static char *interval_text(const Change *change)
{
    if (!change->cgroup)
        return g_strdup_printf("p = %.2g", change->p_value);
    if (MIN(change->sides[SIDE_OLD].count, change->sides[SIDE_NEW].count) < STATS_MIN_COUNT)
        return g_strdup("too few runs");
    g_autofree char *low = amount_text(change, change->change.low);
    g_autofree char *high = amount_text(change, change->change.high);
    return g_strdup_printf("%s to %s", low, high);
}

static char **row_of(const Change *change)
{
    const char *cgroup = !change->cgroup                             ? ""
                         : g_str_equal(change->cgroup, MACHINE_PATH) ? "(machine)"
                                                                     : change->cgroup;
    char *fields[COLUMNS + 1] = {
        g_strdup(kind_names[change->kind]),
        g_strdup(change->group->name),
        g_strdup(cgroup),
        g_strconcat(change->metric, change->phase ? " in " : NULL, change->phase, NULL),
        value_text(change, SIDE_OLD),
        value_text(change, SIDE_NEW),
        amount_text(change, change->change.estimate),
        interval_text(change),
    };
    return g_memdup2(fields, sizeof fields);
}

/* The heading, then a row for each change shown; empty if there is none. */
static GPtrArray *rows_of(const Printout *printout)
{
    static const char *const heading[COLUMNS + 1] = {"finding", "runs", "cgroup", "metric",
                                                     "old",     "new",  "change", "interval"};
    const GPtrArray *changes = printout->comparison->changes;
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = changes->pdata[i];
        /* A change in failures is worth a look even where it may be chance. */
        if (printout->all || change->kind < CHANGE_UNCLEAR ||
            (!change->cgroup && change->change.estimate != 0))
            g_ptr_array_add(rows, row_of(change));
    }
    if (rows->len)
        g_ptr_array_insert(rows, 0, g_strdupv((char **)heading));
    return rows;
}

static const char *conclusion(const Comparison *comparison)
{
    Verdict verdict = comparison_verdict(comparison);
    return verdict == VERDICT_FAIL   ? "regression"
           : verdict == VERDICT_SKIP ? "cannot tell"
                                     : "no regression";
}

static char *explanation(const Printout *printout)
{
    const Comparison *comparison = printout->comparison;
    const guint *counts = comparison->counts;
    if (comparison->groups->len == 0)
        return g_strdup("No scenario has a verdict on both sides.");
    GString *text = g_string_new("");
    if (comparison->thin_count)
        g_string_append_printf(text,
                               "Too few runs in %u of %u groups: each side needs %d, and 5 or more "
                               "are better, but one has %u.\n",
                               comparison->thin_count, comparison->groups->len, STATS_MIN_COUNT,
                               comparison->least_runs);
    g_string_append_printf(
        text,
        "%u worse, %u better, %u changed, %u the same, %u unclear; %u more never moved.\n"
        "The intervals hold together with %g%% confidence. A change counts beyond %g points of a "
        "share, or %g%% of another figure.",
        counts[CHANGE_REGRESSION], counts[CHANGE_IMPROVEMENT], counts[CHANGE_NEUTRAL],
        counts[CHANGE_SAME], counts[CHANGE_UNCLEAR], comparison->constant_count,
        100 * (1 - printout->options->alpha), 100 * printout->options->min_share,
        100 * printout->options->min_ratio);
    if (counts[CHANGE_UNCLEAR] && !printout->all)
        g_string_append(text, "\n--all shows every figure; more runs narrow the intervals.");
    return g_string_free(text, FALSE);
}

static void print_line(FILE *stream, char *(*escape)(const char *), const char *label,
                       const char *text)
{
    g_autofree char *escaped = escape(text);
    fprintf(stream, "%s%s\n", label, escaped);
}

void compare_print_text(const Printout *printout, FILE *stream)
{
    const GPtrArray *warnings = printout->comparison->warnings;
    const GPtrArray *doubts = printout->comparison->doubts;
    g_autoptr(GPtrArray) rows = rows_of(printout);
    g_autofree char *text = explanation(printout);
    print_line(stream, text_safe, "old: ", printout->names[SIDE_OLD]);
    print_line(stream, text_safe, "new: ", printout->names[SIDE_NEW]);
    fputc('\n', stream);

    g_autoptr(TextTable) table = table_new("%-*s  %-*s  %-*s  %-*s  %*s  %*s  %*s  %*s");
    for (guint r = 0; r < rows->len; r++) {
        char **row = rows->pdata[r];
        Style style = g_str_equal(row[0], kind_names[CHANGE_REGRESSION])    ? STYLE_BAD
                      : g_str_equal(row[0], kind_names[CHANGE_IMPROVEMENT]) ? STYLE_GOOD
                                                                            : STYLE_PLAIN;
        table_row(table, STYLE_PLAIN, NULL);
        for (char **field = row; *field; field++)
            table_cell(table, r ? style : STYLE_BOLD, "%s", *field);
    }
    table_print(table, stream);
    if (rows->len)
        fputc('\n', stream);

    for (guint i = 0; i < warnings->len; i++)
        print_line(stream, text_safe, "warning: ", warnings->pdata[i]);
    for (guint i = 0; i < doubts->len; i++)
        print_line(stream, text_safe, "in doubt: ", doubts->pdata[i]);
    fprintf(stream, "%s\n%s%s%s\n", text, ui_style(stream, STYLE_BOLD),
            conclusion(printout->comparison), ui_style(stream, STYLE_PLAIN));
}

void compare_print_markdown(const Printout *printout, FILE *stream)
{
    const GPtrArray *warnings = printout->comparison->warnings;
    const GPtrArray *doubts = printout->comparison->doubts;
    g_autoptr(GPtrArray) rows = rows_of(printout);
    g_autofree char *text = explanation(printout);
    fprintf(stream, "## Comparison: %s\n\n", conclusion(printout->comparison));
    print_line(stream, markdown_escape, "- Old: ", printout->names[SIDE_OLD]);
    print_line(stream, markdown_escape, "- New: ", printout->names[SIDE_NEW]);
    for (guint i = 0; i < warnings->len; i++)
        print_line(stream, markdown_escape, "- **Warning:** ", warnings->pdata[i]);
    for (guint i = 0; i < doubts->len; i++)
        print_line(stream, markdown_escape, "- **In doubt:** ", doubts->pdata[i]);
    fprintf(stream, "\n%s\n\n", text);
    for (guint r = 0; r < rows->len; r++) {
        for (char **field = rows->pdata[r]; *field; field++) {
            g_autofree char *escaped = markdown_escape(*field);
            fprintf(stream, "| %s ", escaped);
        }
        fputs(r ? "|\n" : "|\n|---|---|---|---|--:|--:|--:|--:|\n", stream);
    }
}

static void write_change(JsonOut *out, const Change *change)
{
    json_out_object(out, NULL);
    json_out_string(out, "finding", kind_names[change->kind]);
    json_out_string(out, "group", change->group->name);
    json_out_string(out, "cgroup", change->cgroup);
    json_out_string(out, "metric", change->metric);
    json_out_string(out, "phase", change->phase);
    json_out_string(out, "unit", change->unit);
    json_out_number(out, "old", change->typical[SIDE_OLD]);
    json_out_number(out, "new", change->typical[SIDE_NEW]);
    json_out_uint(out, "old_runs", change->sides[SIDE_OLD].count);
    json_out_uint(out, "new_runs", change->sides[SIDE_NEW].count);
    json_out_string(out, "scale", change->by_ratio ? "ratio" : "difference");
    json_out_number(out, "change", change->change.estimate);
    json_out_number(out, "low", isfinite(change->change.high) ? change->change.low : NAN);
    json_out_number(out, "high", change->change.high);
    json_out_number(out, "p_value", change->p_value);
    json_out_end(out);
}

void compare_print_json(const Printout *printout, FILE *stream)
{
    const Comparison *comparison = printout->comparison;
    g_autoptr(JsonOut) out = json_out_new(stream, 2);
    json_out_object(out, NULL);
    json_out_int(out, "format", 1);
    json_out_string(out, "conclusion", conclusion(comparison));
    json_out_string(out, "old", printout->names[SIDE_OLD]);
    json_out_string(out, "new", printout->names[SIDE_NEW]);
    json_out_number(out, "confidence", 1 - printout->options->alpha);
    json_out_string_array(out, "warnings", comparison->warnings);
    json_out_string_array(out, "doubts", comparison->doubts);
    json_out_array(out, "changes");
    for (guint i = 0; i < comparison->changes->len; i++)
        write_change(out, comparison->changes->pdata[i]);
    json_out_end(out);
    json_out_end(out);
}
