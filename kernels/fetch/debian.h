/* Finds Debian's cloud kernels on the mirror that the host already uses. */
#pragma once

#include "kernels/fetch/apt.h"

gboolean debian_has_mirror(void);

/* Whether @series looks like "6.18" or "6.18.9". */
G_GNUC_WARN_UNUSED_RESULT
gboolean debian_check_series(const char *series, GError **error);

/* Sets @package to the newest cloud kernel of @series, and returns an apt that has it and that
 * trusts Debian's keys alone. */
Apt *debian_find(const char *series, char **package, GError **error);

/* The newest cloud kernel of @series among the package @names, or NULL. Borrowed. */
const char *debian_pick(const char *const *names, const char *series);
