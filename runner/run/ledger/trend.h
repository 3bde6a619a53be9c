/* A share over time in a fixed number of cells, for a sparkline. */
#pragma once

#include <glib.h>

#define TREND_CELLS 20

typedef struct {
    double cell_us;
    gboolean is_open;
    float stalled_us[TREND_CELLS], observed_us[TREND_CELLS];
} Trend;

/* Adds a stretch of time with a steady @share. The cells span @expected_us, the last taking in any
 * overrun; if that is 0, they widen as time goes on. */
void trend_add(Trend *trend, guint64 expected_us, guint64 from_us, guint64 to_us, double share);

/* Each cell's share, NaN where nothing was seen, on the scale of a run that lasted @total_us. */
void trend_shares(const Trend *trend, guint64 total_us, double shares[TREND_CELLS]);
