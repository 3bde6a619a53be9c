/* Private to the ledger. */
#pragma once

#include "runner/run/ledger/ledger.h"

void series_free(void *data);
void series_close_window(const Ledger *ledger, Series *series, const Metric *metric);
