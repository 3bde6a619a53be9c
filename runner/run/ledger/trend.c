#include "runner/run/ledger/trend.h"

#include <math.h>

#define FIRST_CELL_US 10000

static void widen_to(Trend *trend, guint64 time_us)
{
    for (; (double)time_us > trend->cell_us * TREND_CELLS; trend->cell_us *= 2) {
        for (guint i = 0; i < TREND_CELLS; i++) {
            gboolean kept = 2 * i < TREND_CELLS;
            trend->stalled_us[i] =
                kept ? trend->stalled_us[2 * i] + trend->stalled_us[2 * i + 1] : 0;
            trend->observed_us[i] =
                kept ? trend->observed_us[2 * i] + trend->observed_us[2 * i + 1] : 0;
        }
    }
}

void trend_add(Trend *trend, guint64 expected_us, guint64 from_us, guint64 to_us, double share)
{
    trend->is_open = expected_us == 0;
    if (trend->cell_us == 0)
        trend->cell_us = trend->is_open ? FIRST_CELL_US : (double)expected_us / TREND_CELLS;
    if (trend->is_open)
        widen_to(trend, to_us);
    guint first = (guint)MIN((double)from_us / trend->cell_us, TREND_CELLS - 1);
    for (guint i = first; i < TREND_CELLS && i * trend->cell_us < (double)to_us; i++) {
        double end_us = i + 1 < TREND_CELLS ? (i + 1) * trend->cell_us : INFINITY;
        double overlap_us = MIN(end_us, (double)to_us) - MAX(i * trend->cell_us, (double)from_us);
        trend->observed_us[i] += (float)overlap_us;
        trend->stalled_us[i] += (float)(overlap_us * share);
    }
}

void trend_shares(const Trend *trend, guint64 total_us, double shares[TREND_CELLS])
{
    Trend scaled = *trend;
    if (scaled.is_open)
        widen_to(&scaled, total_us);
    for (guint i = 0; i < TREND_CELLS; i++)
        shares[i] = scaled.observed_us[i] > 0 ? scaled.stalled_us[i] / scaled.observed_us[i] : NAN;
}
