/* Quantities as people write them, in files and in options. Case, and a space before the unit, do
 * not matter. Errors are RUNNER_ERROR_USAGE, and quote the text. */
#pragma once

#include <glib.h>

#define UNITS_MAX_CPU 8191

/* "100ms", "1.5 s", "2min", "1m30s"; ns, us, ms, s, m or min, h. Only 0 may go without a unit. */
G_GNUC_WARN_UNUSED_RESULT
gboolean units_parse_duration(const char *text, guint64 *out_us, GError **error);

/* "512m", "512 MiB", "1.5G", "4096". K, M, G and T are powers of 1024 however they are spelt. */
G_GNUC_WARN_UNUSED_RESULT
gboolean units_parse_size(const char *text, guint64 *out_bytes, GError **error);

/* "90%" or "0.9", from 0 to 1. */
G_GNUC_WARN_UNUSED_RESULT
gboolean units_parse_share(const char *text, double *out, GError **error);

typedef enum { QUANTITY_PLAIN, QUANTITY_PERCENT, QUANTITY_DURATION, QUANTITY_SIZE } QuantityKind;

typedef struct {
    QuantityKind kind;
    double value; /* a fraction for a percentage, microseconds, or bytes */
} Quantity;

/* Any of the above, or a plain number, which may be negative. Here "m" is minutes and "M" MiB. */
G_GNUC_WARN_UNUSED_RESULT
gboolean units_parse_quantity(const char *text, Quantity *out, GError **error);

/* "0-3,8" as an array of guint, in the order written. Free with g_array_unref(). */
GArray *units_parse_cpus(const char *text, GError **error);

/* The reverse. Free with g_free(). */
char *units_format_cpus(const GArray *cpus);
