/* Bounded excerpts of a run's texts. Free the results with g_free(). */
#pragma once

#include <glib.h>

typedef enum { KEEP_START, KEEP_END } Keep;

/* At most @max_bytes of a text file in a run's @folder, in whole lines, and safe to show. A line
 * says where the rest is. NULL if there is no such file, or @folder is NULL. */
char *excerpt_file(const char *folder, const char *name, Keep keep, gsize max_bytes);
