#pragma once

#include "runner/machine/share/share.h"

/* Gives QEMU, which is the 9p server, a path to @share's view, and fills in the share's device. */
G_GNUC_WARN_UNUSED_RESULT gboolean ninep_offer(Share *share, GError **error);
