/* Kernel configs and fragments, as tables from "CONFIG_X" to its value as written. An option that
 * "is not set" has the value "n". */
#pragma once

#include <glib.h>

#define CONFIG_MAX_BYTES ((gsize)4 << 20)

GHashTable *config_new(void);

/* Adds the options of the file at @path to @config, replacing those that it has. A line that is
 * neither an option nor a comment is an error, with its number. */
G_GNUC_WARN_UNUSED_RESULT
gboolean config_load(GHashTable *config, const char *path, GError **error);

/* "n" for an option that @config lacks. */
const char *config_get(GHashTable *config, const char *option);
