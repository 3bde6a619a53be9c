/* Tells coldread's files from their contents, in a folder with no record: one that coldread 0.1.0
 * wrote, or a CI artifact that has lost its hidden files. Each returns names relative to @folder,
 * with folders before what they hold. Free them with g_strfreev(). */
#pragma once

#include <glib.h>

char **recognise_run(const char *folder);

/* The reports, a matrix's cell list and a run's trace. */
char **recognise_reports(const char *folder);
