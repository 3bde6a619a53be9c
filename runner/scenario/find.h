/* Where scenarios lie. Free the results with g_free(). */
#pragma once

#include <glib.h>

/* The file that @what, a path or a shipped name, stands for. A path need not exist. */
char *scenario_find_file(const char *what, GError **error);

/* "mine" for "suite/mine.yaml". */
char *scenario_name_of_file(const char *path);
