#include "runner/results/report/formats/html_history.h"

#include <math.h>

#include "runner/results/history/plots.h"
#include "runner/results/report/grid.h"

/* What all the tests of a page share out among them, and the least that one gets. */
enum { VALUE_BUDGET = 6000000, MIN_PLOTS = 40 };
enum { SUBTEST_BUDGET = 50000, MIN_SUBTESTS = 100 };

#define MAX_NEWS 5000
#define SIGNIFICANT_DIGITS 4

static void write_record(JsonOut *out, const History *history, const Record *record)
{
    g_autofree char *story = record_story(history, record);
    json_out_string(out, "test", record->test->name);
    json_out_string(out, "subtest", record->subtest);
    json_out_string(out, "kind", trend_kind_names[record->trend.kind]);
    json_out_string(out, "marks", record->marks);
    json_out_string(out, "story", story);
    json_out_bool(out, "known", record->is_known);
    json_out_string(out, "run", grid_square_worst(record->test->cells)->name);
}

static void write_records(JsonOut *out, const char *key, const History *history,
                          const GPtrArray *records, guint limit)
{
    json_out_array(out, key);
    for (guint i = 0; i < MIN(records->len, limit); i++) {
        json_out_object(out, NULL);
        write_record(out, history, records->pdata[i]);
        json_out_end(out);
    }
    json_out_end(out);
}

void html_write_history(JsonOut *out, const History *history)
{
    g_autofree char *summary = history_summary(history);
    json_out_string(out, "summary", summary);
    json_out_string_array(out, "warnings", history->warnings);
    json_out_array(out, "nights");
    for (guint i = 0; i < history->nights->len; i++) {
        const HistoryNight *night = &g_array_index(history->nights, HistoryNight, i);
        json_out_object(out, NULL);
        json_out_string(out, "name", night->name);
        json_out_string(out, "folder", night->folder);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_uint(out, "news_count", history->news->len);
    write_records(out, "news", history, history->news, MAX_NEWS);

    json_out_array(out, "tests");
    for (guint i = 0; i < history->tests->len; i++) {
        const TestHistory *test = history->tests->pdata[i];
        json_out_object(out, NULL);
        write_record(out, history, test->records->pdata[0]);
        json_out_end(out);
    }
    json_out_end(out);
}

static gboolean is_constant(const Plot *plot, guint night_count)
{
    for (guint night = 0; night < night_count; night++)
        if (plot->values[night] != plot->values[0])
            return FALSE;
    return TRUE;
}

static double rounded(double value)
{
    if (!isnormal(value))
        return value;
    double scale = pow(10, SIGNIFICANT_DIGITS - 1 - floor(log10(fabs(value))));
    return round(value * scale) / scale;
}

/* A plot is [cgroup, metric, phase, unit, better, values]. One value stands for all the nights. */
static void write_plots(JsonOut *out, const History *history, const TestHistory *test)
{
    gboolean is_cut;
    g_autoptr(GPtrArray) plots = plots_of_test(history, test, &is_cut);
    guint night_count = history->nights->len;
    /* Its names take as much room as some ten values. */
    const guint name_cost = 10;
    guint room = MAX(VALUE_BUDGET / history->tests->len, MIN_PLOTS * (night_count + name_cost));
    json_out_array(out, "plots");
    for (guint i = 0; i < plots->len; i++) {
        const Plot *plot = plots->pdata[i];
        guint count = is_constant(plot, night_count) ? 1 : night_count;
        if (count + name_cost > room) {
            is_cut = TRUE;
            break;
        }
        room -= count + name_cost;
        json_out_array(out, NULL);
        const char *const names[] = {plot->cgroup, plot->metric, plot->phase, plot->unit,
                                     plot->better};
        for (guint n = 0; n < G_N_ELEMENTS(names); n++)
            json_out_string(out, NULL, names[n]);
        json_out_array(out, NULL);
        for (guint night = 0; night < count; night++)
            json_out_number(out, NULL, rounded(plot->values[night]));
        json_out_end(out);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_bool(out, "cut", is_cut);
}

void html_write_test_history(JsonOut *out, const History *history, const TestHistory *test)
{
    json_out_array(out, "releases");
    for (guint night = 0; night < history->nights->len; night++)
        json_out_string(out, NULL, test->releases[night]);
    json_out_end(out);

    /* Steady subtests come last, since they are the ones to leave out. */
    guint room = MAX(SUBTEST_BUDGET / history->tests->len, MIN_SUBTESTS);
    json_out_array(out, "subtests");
    for (TrendKind kind = 0; kind < TREND_KIND_COUNT; kind++) {
        for (guint i = 1; room && i < test->records->len; i++) {
            const Record *record = test->records->pdata[i];
            if (record->trend.kind != kind)
                continue;
            room--;
            json_out_array(out, NULL);
            json_out_string(out, NULL, record->subtest);
            json_out_string(out, NULL, trend_kind_names[kind]);
            json_out_string(out, NULL, record->marks);
            json_out_end(out);
        }
    }
    json_out_end(out);
    write_plots(out, history, test);
}
