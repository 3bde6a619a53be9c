#include "runner/results/history/plots.h"

#include <math.h>

#include "runner/results/input/figures.h"

#define MAX_VALUES 2000000

typedef struct {
    GPtrArray *plots;
    GHashTable *by_key;
    GString *key;
    guint night, night_count;
    gboolean is_cut;
} Gathering;

static void plot_free(Plot *plot)
{
    g_free(plot->cgroup);
    g_free(plot->metric);
    g_free(plot->phase);
    g_free(plot->unit);
    g_free(plot->better);
    g_free(plot->values);
    g_free(plot->counts);
    g_free(plot);
}

static Plot *find_plot(Gathering *gathering, const Figure *figure)
{
    GString *key = g_string_assign(gathering->key, figure->cgroup);
    g_string_append(g_string_append_c(key, '\n'), figure->metric);
    if (figure->phase)
        g_string_append(g_string_append_c(key, '\n'), figure->phase);
    Plot *plot = g_hash_table_lookup(gathering->by_key, key->str);
    if (plot)
        return plot;
    /* A Plot itself takes as much room as some forty values. */
    if (gathering->plots->len >= MAX_VALUES / (gathering->night_count + 40)) {
        gathering->is_cut = TRUE;
        return NULL;
    }
    plot = g_new(Plot, 1);
    *plot = (Plot){.cgroup = g_strdup(figure->cgroup),
                   .metric = g_strdup(figure->metric),
                   .phase = g_strdup(figure->phase),
                   .values = g_new(double, gathering->night_count),
                   .counts = g_new0(guint16, gathering->night_count)};
    for (guint night = 0; night < gathering->night_count; night++)
        plot->values[night] = NAN;
    g_ptr_array_add(gathering->plots, plot);
    g_hash_table_insert(gathering->by_key, g_strdup(key->str), plot);
    return plot;
}

static void add_value(const Figure *figure, void *data)
{
    Gathering *gathering = data;
    Plot *plot = isnan(figure->value) ? NULL : find_plot(gathering, figure);
    if (!plot || plot->counts[gathering->night] == G_MAXUINT16)
        return;
    double *mean = &plot->values[gathering->night];
    guint count = ++plot->counts[gathering->night];
    *mean = count == 1 ? figure->value : *mean + (figure->value - *mean) / count;
}

static void describe(Plot *plot, JsonObject *head)
{
    Figure figure = figure_describe(head, plot->metric);
    plot->unit = g_strdup(figure.unit);
    plot->better = g_strdup(figure.better);
    plot->is_reported = figure_is_commands(&figure);
}

static int rank(const Plot *plot)
{
    return plot->phase ? 2 : !plot->is_reported;
}

static int by_rank(const void *a, const void *b)
{
    return rank(*(Plot *const *)a) - rank(*(Plot *const *)b);
}

GPtrArray *plots_of_test(const History *history, const TestHistory *test, gboolean *is_cut)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) key = g_string_new("");
    Gathering gathering = {.plots = g_ptr_array_new_with_free_func((GDestroyNotify)plot_free),
                           .by_key = by_key,
                           .key = key,
                           .night_count = history->nights->len};
    for (guint i = 0; i < test->runs->len; i++) {
        const PastRun *run = &g_array_index(test->runs, PastRun, i);
        guint known = gathering.plots->len;
        gathering.night = run->night;
        figures_skim(run->source, add_value, &gathering);
        g_autoptr(JsonObject) head =
            known < gathering.plots->len ? result_read_head(run->source) : NULL;
        for (; known < gathering.plots->len; known++)
            describe(gathering.plots->pdata[known], head);
    }
    g_ptr_array_sort(gathering.plots, by_rank);
    *is_cut = gathering.is_cut;
    return gathering.plots;
}
