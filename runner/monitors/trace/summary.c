/* What a run says of its trace: in result.json, in warnings and on the terminal. */
#include "runner/base/text.h"
#include "runner/base/text_table.h"
#include "runner/monitors/trace/trace.h"

#include <stdlib.h>

#define PRINTED_FUNCTIONS 10

static const struct {
    const char *key, *explanation;
} losses[LOSS_KINDS] = {
    [LOSS_BUFFER_FULL] = {"buffer_full",
                          "events, as the buffer filled between two freezes; raise "
                          "buffer-size or freeze more often. Counts are not affected"},
    [LOSS_MAX_EVENTS] = {"max_events", "events past max-events. Counts are not affected"},
    [LOSS_NESTED] = {"nested", "calls that were made while a BPF program ran on their CPU"},
    [LOSS_NO_RETURN] = {"no_return", "returns that the kernel did not report"},
    [LOSS_CALLS_FULL] = {"calls_full", "returns, as too many calls were in progress at once"},
    [LOSS_ROWS_FULL] = {"rows_full", "calls' cgroups, as the table of counts was full"},
    [LOSS_DAMAGED] = {"damaged", "events that were damaged in the guest's memory"},
    [LOSS_UNREADABLE] =
        {"unreadable",
         "calls whose filter could not read its string, as happens in a "
         "page that is not faulted in yet; with \"return: true\" it is read again at the return"},
};

static guint64 lost_by(const Trace *trace, Loss loss)
{
    return trace->losses[loss] - MIN(trace->losses[loss], trace->losses_before[loss]);
}

guint64 trace_lost(const Trace *trace)
{
    guint64 total = 0;
    for (Loss loss = 0; loss < LOSS_KINDS; loss++)
        total += lost_by(trace, loss);
    return total;
}

static const PlanFunction *function_at(const Trace *trace, guint index)
{
    return &g_array_index(trace->plan->functions, PlanFunction, index);
}

/* Work may make cgroups of its own, so a misspelt one shows only at the end. */
static void warn_of_unseen_cgroups(const RunView *run, const PolicyFilter *filter)
{
    for (guint i = 0; i < filter->values->len; i++) {
        const Literal *value = filter_value(filter, i);
        g_autofree char *path = g_canonicalize_filename(value->text, "/");
        g_autofree char *where = location_text(value->location);
        gboolean seen = FALSE;
        for (guint c = 0; c < run->ledger->cgroups->len && !seen; c++)
            seen = g_str_equal(((const Subject *)run->ledger->cgroups->pdata[c])->path, path + 1);
        if (*value->text != '/' && path[1] && !seen)
            run_warn(run, "%s: matchCgroups names \"%s\", but no such cgroup was seen", where,
                     value->text);
    }
}

/* Programs keep their paths and links in the guest, so the host knows what a path leads to. */
static void warn_of_linked_binaries(const RunView *run, const PolicyFilter *filter)
{
    if (filter->operation != OPERATOR_EQUAL)
        return;
    g_autofree const char **paths = g_new0(const char *, filter->values->len + 1);
    for (guint i = 0; i < filter->values->len; i++)
        paths[i] = filter_value(filter, i)->text;
    for (guint i = 0; paths[i]; i++) {
        g_autofree char *real = realpath(paths[i], NULL);
        g_autofree char *where = location_text(filter_value(filter, i)->location);
        if (real && !g_strv_contains(paths, real))
            run_warn(run,
                     "%s: matchBinaries sees paths with their links resolved, and on this "
                     "host \"%s\" is \"%s\"",
                     where, paths[i], real);
    }
}

void trace_warn(const RunView *run, const Trace *trace)
{
    if (trace->was_replaced)
        run_warn(run,
                 "the scheduler was loaded again, and its functions were traced only until then");
    for (Loss loss = 0; loss < LOSS_KINDS; loss++)
        if (lost_by(trace, loss))
            run_warn(run, "the trace lost %" G_GUINT64_FORMAT " %s", lost_by(trace, loss),
                     losses[loss].explanation);
    for (guint i = 0; trace->tally && i < trace->policy->hooks->len; i++) {
        const GArray *filters = ((const PolicyHook *)trace->policy->hooks->pdata[i])->filters;
        for (guint j = 0; j < filters->len; j++) {
            const PolicyFilter *filter = &g_array_index(filters, PolicyFilter, j);
            if (filter->subject == FILTER_CGROUP)
                warn_of_unseen_cgroups(run, filter);
            else if (filter->subject == FILTER_BINARY)
                warn_of_linked_binaries(run, filter);
        }
    }
}

static void write_functions(const Trace *trace, gboolean attached, JsonOut *out)
{
    json_out_array(out, attached ? "functions" : "not_attached");
    for (guint i = 0; trace->tally && i < trace->plan->functions->len; i++) {
        const PlanFunction *function = function_at(trace, i);
        if (attached != !function->absent)
            continue;
        json_out_object(out, NULL);
        json_out_string(out, "name", function->name);
        if (attached)
            json_out_uint(out, "calls", tally_totals(trace->tally, i)->calls);
        else
            json_out_string(out, "reason", function->absent);
        json_out_end(out);
    }
    json_out_end(out);
}

static void write_figure(const Trace *trace, JsonOut *out, const char *key, guint64 value)
{
    if (trace->tally)
        json_out_uint(out, key, value);
    else
        json_out_null(out, key);
}

void trace_write_result(G_GNUC_UNUSED const RunView *run, void *state, JsonOut *out)
{
    const Trace *trace = state;
    json_out_object(out, "trace");
    json_out_string(out, "policy", trace->policy->name);
    gboolean has_kprobes = trace->tally && plan_has_kprobes(trace->plan);
    json_out_string(out, "attach",
                    !has_kprobes                ? NULL
                    : trace->plan->header.multi ? "kprobe.multi"
                                                : "kprobe");
    json_out_bool(out, "flight_recorder", trace->tally && trace->policy->flight_recorder);
    write_figure(trace, out, "load_us", trace->loader.load_us);
    write_figure(trace, out, "attach_us", trace->loader.attach_us);
    write_figure(trace, out, "events", trace->events);
    write_figure(trace, out, "lost", trace_lost(trace));
    json_out_object(out, "lost_by");
    for (Loss loss = 0; loss < LOSS_KINDS; loss++)
        write_figure(trace, out, losses[loss].key, lost_by(trace, loss));
    json_out_end(out);
    write_functions(trace, TRUE, out);
    write_functions(trace, FALSE, out);
    json_out_end(out);
}

static int compare_calls(const void *a, const void *b, void *tally)
{
    guint64 first = tally_totals(tally, *(const guint *)a)->calls;
    guint64 second = tally_totals(tally, *(const guint *)b)->calls;
    return (first < second) - (first > second);
}

void trace_print(const RunView *run, void *state, FILE *stream)
{
    const Trace *trace = state;
    if (!trace->tally || !trace->plan->functions->len)
        return;
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < trace->plan->functions->len; i++)
        if (!function_at(trace, i)->absent)
            g_array_append_val(order, i);
    g_array_sort_with_data(order, compare_calls, trace->tally);

    fprintf(stream, "trace: %" G_GUINT64_FORMAT " event%s, %" G_GUINT64_FORMAT " lost",
            trace->events, trace->events == 1 ? "" : "s", trace_lost(trace));
    if (order->len < trace->plan->functions->len)
        fprintf(stream, "; %u not attached%s", trace->plan->functions->len - order->len,
                run->shown_folder ? " (see result.json)" : "");
    fputc('\n', stream);
    g_autoptr(TextTable) table = table_new("  %-28s %9s %s   p50 %9s   p99 %9s");
    for (guint i = 0; i < MIN(order->len, PRINTED_FUNCTIONS); i++) {
        guint index = g_array_index(order, guint, i);
        const Totals *totals = tally_totals(trace->tally, index);
        table_row(table, STYLE_PLAIN, function_at(trace, index)->name,
                  table_format(table, "%" G_GUINT64_FORMAT, totals->calls),
                  totals->calls == 1 ? "call" : "calls", NULL);
        if (totals->latency) {
            g_autofree char *median = text_duration(histogram_percentile_us(totals->latency, 0.5));
            g_autofree char *tail = text_duration(histogram_percentile_us(totals->latency, 0.99));
            table_cell(table, STYLE_PLAIN, "%s", median);
            table_cell(table, STYLE_PLAIN, "%s", tail);
        }
    }
    table_print(table, stream);
    if (order->len > PRINTED_FUNCTIONS)
        fprintf(stream, "  and %u more\n", order->len - PRINTED_FUNCTIONS);
}
