/* Copies what any user may read of a folder. A mount could not do that: a file that is replaced on
 * the host, as /etc/shadow is by passwd, loses whatever was mounted over it. */
#pragma once

#include <glib.h>

/* Fills the empty folder @to. Links stay links, and special files are left out. */
G_GNUC_WARN_UNUSED_RESULT gboolean public_copy(const char *from, const char *to, GError **error);
