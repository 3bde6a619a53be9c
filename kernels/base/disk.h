/* Files and folders, with errors in the KERNEL_ERROR domain. */
#pragma once

#include "kernels/kernel.h"

#include <glib/gstdio.h>

/* Each sets @error and evaluates to FALSE. */
#define kernel_refuse(error, ...)                                                                  \
    (g_set_error(error, KERNEL_ERROR, KERNEL_ERROR_INVALID, __VA_ARGS__), FALSE)
#define kernel_fail(error, ...)                                                                    \
    (g_set_error(error, KERNEL_ERROR, KERNEL_ERROR_FAILED, __VA_ARGS__), FALSE)
#define kernel_lack(error, ...)                                                                    \
    (g_set_error(error, KERNEL_ERROR, KERNEL_ERROR_UNAVAILABLE, __VA_ARGS__), FALSE)

/* Sets "cannot @verb @path: " and errno's text, and returns FALSE. */
gboolean disk_fail(GError **error, const char *verb, const char *path);

G_GNUC_WARN_UNUSED_RESULT
gboolean disk_make_folder(const char *path, GError **error);

/* Maps a regular file that the user named, so a failure is KERNEL_ERROR_INVALID. */
GBytes *disk_map(const char *path, GError **error);
GBytes *disk_map_fd(int fd, GError **error);

/* Replaces @path in one step. */
G_GNUC_WARN_UNUSED_RESULT
gboolean disk_write(const char *path, const void *data, gsize size, GError **error);

G_GNUC_WARN_UNUSED_RESULT
gboolean disk_copy(const char *from, const char *to, GError **error);

/* The names in @folder, in version order; none if it cannot be read. */
GStrv disk_list(const char *folder);

/* The paths of the regular files below @folder, sorted. Follows no link below it. */
GPtrArray *disk_walk(const char *folder);

/* Removes @path and everything below it, as far as it can. */
void disk_remove(const char *path);

guint64 disk_usage_bytes(const char *folder);

/* Whether @folder has a regular file at @name. */
gboolean disk_has(const char *folder, const char *name);

/* Text that changes whenever the file does. */
char *disk_stamp(const char *path);

char *disk_sha256(const char *path, GError **error);
