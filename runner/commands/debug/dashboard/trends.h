/* The recent pressure of each cgroup, for sparklines. */
#pragma once

#include "runner/run/ledger/ledger.h"

#define TREND_LENGTH 32

typedef struct Trends Trends;

Trends *trends_new(void);
void trends_free(Trends *trends);

/* Adds a point about every @period_us of guest time, however often it is called. */
void trends_record(Trends *trends, const Ledger *ledger, guint64 period_us);

/* The last @count shares, oldest first; NaN where there is none. */
void trends_get(const Trends *trends, const Subject *subject, PsiMetric metric, double *shares,
                guint count);
