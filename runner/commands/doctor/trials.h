/* The checks of `doctor` that boot a guest. A process can start one VM, so each runs coldread anew.
 * They return what was found, to free with g_free(); or NULL, with what went wrong. */
#pragma once

#include <glib.h>

char *trial_boot(const char *kernel, GError **error);
char *trial_warm_start(const char *kernel, GError **error);
char *trial_share(const char *kernel, GError **error);
