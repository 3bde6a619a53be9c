#include "runner/commands/debug/dashboard/trends.h"

#include <math.h>

typedef struct {
    guint64 at_us;
    double stall_us[PSI_METRIC_COUNT]; /* at that time */
    float shares[PSI_METRIC_COUNT][TREND_LENGTH];
    guint count; /* ever added; the newest is at (count - 1) % TREND_LENGTH */
} RecentPressure;

struct Trends {
    GHashTable *by_subject;
    guint64 at_us;
};

Trends *trends_new(void)
{
    Trends *trends = g_new0(Trends, 1);
    trends->by_subject = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return trends;
}

void trends_free(Trends *trends)
{
    g_hash_table_unref(trends->by_subject);
    g_free(trends);
}

static void add_point(Trends *trends, const Ledger *ledger, Subject *subject)
{
    RecentPressure *recent = g_hash_table_lookup(trends->by_subject, subject);
    gboolean first = !recent;
    if (first) {
        recent = g_new0(RecentPressure, 1);
        g_hash_table_insert(trends->by_subject, subject, recent);
    }
    for (PsiMetric metric = 0; metric < PSI_METRIC_COUNT; metric++) {
        const Series *series = ledger_series(subject, ledger->metrics->pdata[metric]);
        double share = NAN;
        if (series && !series->absent && ledger->interval_us > 0)
            share = first ? series->latest
                          : (series->value - recent->stall_us[metric]) /
                                (ledger->now_us - recent->at_us);
        recent->shares[metric][recent->count % TREND_LENGTH] = share;
        recent->stall_us[metric] = series ? series->value : 0;
    }
    recent->count++;
    recent->at_us = ledger->now_us;
}

static gboolean is_gone(void *subject, G_GNUC_UNUSED void *recent, G_GNUC_UNUSED void *data)
{
    return ((Subject *)subject)->path && !((Subject *)subject)->alive;
}

void trends_record(Trends *trends, const Ledger *ledger, guint64 period_us)
{
    /* Freezes are never quite punctual. */
    if (g_hash_table_size(trends->by_subject) > 0 &&
        ledger->now_us <= trends->at_us + period_us * 3 / 4)
        return;
    trends->at_us = ledger->now_us;
    g_hash_table_foreach_remove(trends->by_subject, is_gone, NULL);
    add_point(trends, ledger, ledger->machine);
    for (guint i = 0; i < ledger->live->len; i++)
        add_point(trends, ledger, ledger->live->pdata[i]);
}

void trends_get(const Trends *trends, const Subject *subject, PsiMetric metric, double *shares,
                guint count)
{
    const RecentPressure *recent = g_hash_table_lookup(trends->by_subject, subject);
    for (guint i = 0; i < count; i++) {
        guint age = count - i;
        gboolean known = recent && age <= MIN(recent->count, TREND_LENGTH);
        shares[i] = known ? recent->shares[metric][(recent->count - age) % TREND_LENGTH] : NAN;
    }
}
