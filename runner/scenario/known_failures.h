/* A file of known failures for a set of kselftests. It has what a command's `known_failures` has.
 */
#pragma once

#include "runner/scenario/scenario.h"

/* The KnownFailure items, which own their text. Each name starts with COLLECTION:TEST. Errors are
 * RUNNER_ERROR_USAGE. */
GArray *known_failures_load(const char *path, GError **error);

/* The same for a hunt's findings, whose names may be any globs. */
GArray *known_findings_load(const char *path, GError **error);
