/* The ledger as JSON. Each adds members to the object that @out has open. */
#pragma once

#include "runner/base/json/writer.h"
#include "runner/run/ledger/ledger.h"

/* For a line of samples.jsonl: the latest freeze. */
void ledger_write_sample(const Ledger *ledger, JsonOut *out);

/* For result.json. */
void ledger_write_result(const Ledger *ledger, JsonOut *out);

/* The count and the percentiles of @histogram, which may be NULL. */
void histogram_write(const Histogram *histogram, JsonOut *out);
