/* Turns the run folders under a result directory into files that people and CI engines read. */
#pragma once

#include <glib.h>

/* Finds every run at or under @dir, and writes junit.xml, report.html, report.tap, summary.md and
 * metrics.csv in @dir, and perfetto.json in each run's folder. Each appears whole or not at all.
 * Its memory does not grow with a run's length or its number of cgroups. */
G_GNUC_WARN_UNUSED_RESULT
gboolean report_write_all(const char *dir, GError **error);
