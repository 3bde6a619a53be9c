/* Finds the shared libraries of a program where the host's dynamic loader would. */
#pragma once

#include <glib.h>

typedef struct {
    char *name; /* as it was asked for */
    char *path;
    gboolean by_host_settings; /* found through LD_LIBRARY_PATH, ld.so.conf or a default folder */
} Library;

/* Adds to @libraries, which owns them, each Library that the ELF file @path needs, at first hand
 * or not, and those that glibc opens as it runs. One that is missing is RUNNER_ERROR_USAGE; the
 * others are still added. */
G_GNUC_WARN_UNUSED_RESULT
gboolean libraries_find(const char *path, GPtrArray *libraries, GError **error);
void library_free(void *library);

/* Adds to @folders those of @conf_path, an ld.so.conf, and then the loader's own. */
void libraries_add_system_folders(GPtrArray *folders, const char *conf_path);
