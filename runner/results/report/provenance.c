#include "runner/results/report/provenance.h"

#include "runner/results/input/commands.h"

typedef struct {
    const Cell *first, *last;
    guint count;
} Span;

char *provenance_started(const Cell *cell)
{
    gint64 started_s = cell_started_s(cell);
    g_autoptr(GDateTime) utc = started_s ? g_date_time_new_from_unix_utc(started_s) : NULL;
    return utc ? g_date_time_format(utc, "%F %T UTC") : g_strdup("");
}

static void add_to_span(GArray *spans, const Cell *cell)
{
    for (guint i = 0; i < spans->len; i++) {
        Span *span = &g_array_index(spans, Span, i);
        if (!g_str_equal(span->first->release, cell->release) ||
            !g_str_equal(span->first->axes[AXIS_KERNEL], cell->axes[AXIS_KERNEL]))
            continue;
        span->first = strcmp(cell->started, span->first->started) < 0 ? cell : span->first;
        span->last = strcmp(cell->started, span->last->started) > 0 ? cell : span->last;
        span->count++;
        return;
    }
    Span span = {.first = cell, .last = cell, .count = 1};
    g_array_append_val(spans, span);
}

char **provenance_by_kernel(const GPtrArray *cells)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(Span));
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = cells->pdata[i];
        if (cell->started && cell->release)
            add_to_span(spans, cell);
    }
    char **lines = g_new0(char *, spans->len + 1);
    for (guint i = 0; i < spans->len; i++) {
        const Span *span = &g_array_index(spans, Span, i);
        g_autofree char *first = provenance_started(span->first),
                        *last = provenance_started(span->last);
        gboolean at_once = g_str_equal(first, last);
        lines[i] =
            g_strdup_printf("%s is %s: %u run%s, started %s%s%s", span->first->axes[AXIS_KERNEL],
                            span->first->release, span->count, span->count == 1 ? "" : "s", first,
                            at_once ? "" : " to ", at_once ? "" : last);
    }
    return lines;
}

char *provenance_and_notes(const Cell *cell)
{
    GString *text = g_string_new("");
    g_autofree char *started = provenance_started(cell);
    if (*started)
        g_string_printf(text, "started %s%s%s\n", started, cell->release ? " on " : "",
                        cell->release ? cell->release : "");
    for (guint i = 0; i < cell->notes->len; i++)
        g_string_append_printf(text, "%s\n", (char *)cell->notes->pdata[i]);
    g_auto(GStrv) figures = commands_figures(cell);
    for (char **figure = figures; *figure; figure++)
        g_string_append_printf(text, "%s\n", *figure);
    return g_string_free(text, FALSE);
}
