/* The one writer of result.json. */
#pragma once

#include "runner/run/run.h"

/* Of result.json and samples.jsonl. */
#define RESULT_FORMAT 1

G_GNUC_WARN_UNUSED_RESULT gboolean result_write(const Run *run, GError **error);

/* What every result says. */
typedef struct {
    const char *scenario;
    Verdict verdict;
    const GPtrArray *reasons; /* Reason */
    char **labels;            /* KEY=VALUE; or NULL */
    GDateTime *started;
    const char *reproduce;
    JsonObject *earlier; /* a result to keep all but the reasons of, or NULL */
} ResultHeading;

/* Writes the result of a run that never started, or was killed. */
G_GNUC_WARN_UNUSED_RESULT
gboolean result_write_stand_in(Inventory *inventory, const ResultHeading *heading, GError **error);
