#pragma once

#include "runner/machine/share/share.h"

/* Starts virtiofsd in @share's view, once a trial has shown that it answers there, and fills in
 * the share's server and device. Both QEMU's old daemon in C and the one in Rust will do. */
G_GNUC_WARN_UNUSED_RESULT gboolean virtiofsd_start(Share *share, GError **error);
