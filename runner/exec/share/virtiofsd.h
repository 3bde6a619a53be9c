#pragma once

#include "runner/exec/share/share.h"

/* Starts virtiofsd for @share, in a mount namespace of its own (for an ordinary user, a user
 * namespace too), and fills in the share's socket, daemon and log. */
G_GNUC_WARN_UNUSED_RESULT gboolean virtiofsd_start(Share *share, GError **error);
