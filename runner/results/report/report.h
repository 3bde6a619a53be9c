/* Turns the run folders under a result directory into files that people and CI engines read. */
#pragma once

#include "runner/results/input/result_set.h"

/* Finds every run at or under @dir, and writes junit.xml, report.html, report.tap, summary.md and
 * metrics.csv in @dir, and perfetto.json in each run's folder. Each appears whole or not at all.
 * Its memory does not grow with a run's length or its number of cgroups. */
G_GNUC_WARN_UNUSED_RESULT
gboolean report_write_all(const char *dir, GError **error);

/* The same for the cells of @results, wherever their results lie. */
G_GNUC_WARN_UNUSED_RESULT
gboolean report_write(const ResultSet *results, const char *dir, GError **error);

/* These fail, as bad usage, if a file that is not coldread's is in the way: of the reports in @dir,
 * or of the trace in a run's @folder. They make no folder. */
G_GNUC_WARN_UNUSED_RESULT gboolean report_check(const char *dir, GError **error);
G_GNUC_WARN_UNUSED_RESULT gboolean report_check_trace(const char *folder, GError **error);

/* Whether @name is that of a format; if not, a usage error that lists them. */
gboolean report_check_format(const char *name, GError **error);

/* Writes the one report of that format to @stream. */
void report_print(const ResultSet *results, const char *name, FILE *stream);
