/* Finds Debian's cloud kernels on a mirror. */
#pragma once

#include "kernels/fetch/apt.h"

/* Whether @series looks like "6.18" or "6.18.9", or is "stable" or "latest". */
G_GNUC_WARN_UNUSED_RESULT
gboolean debian_check_series(const char *series, GError **error);

/* Sets @package to the newest cloud kernel of @series, and returns an apt that has it. With no
 * mirror, or one that has no such kernel, the error is HOST_ERROR_UNAVAILABLE. Unless @afresh,
 * that answer may come from a search of the last hour. */
Apt *debian_find(const char *series, gboolean afresh, char **package, GError **error);

typedef enum { DEBIAN_NO_MIRROR, DEBIAN_DROPPED, DEBIAN_MAY_HAVE } DebianOffer;

/* Whether a @series that came from the backports can still be had. A mirror that cannot be reached
 * may have it. One that has been seen to lack it is not asked again. */
DebianOffer debian_offer(const char *series);

/* Every series that the mirror has, such as "6.18", from the oldest. */
GStrv debian_list_series(GError **error);

/* The newest cloud kernel of @series among the package @names, or NULL. Borrowed. */
const char *debian_pick(const char *const *names, const char *series);
