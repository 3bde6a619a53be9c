/* Files and folders. Errors are HOST_ERROR_FAILED unless a function says otherwise. */
#pragma once

#include "host/base/error.h"

#include <glib/gstdio.h>
#include <stdio.h>

/* A file that appears whole under its name, or not at all. */
typedef struct {
    FILE *stream;
    char *path;
    char *temporary_path;
    gboolean skip_sync; /* for a cache that checks what it reads */
} AtomicFile;

AtomicFile *atomic_file_new(const char *path, GError **error);
AtomicFile *atomic_file_new_full(const char *path, int mode, GError **error);

/* Reports any earlier failed write too, such as one to a full disk. */
G_GNUC_WARN_UNUSED_RESULT
gboolean atomic_file_commit(AtomicFile *file, GError **error);

/* Discards the file unless it was committed. */
void atomic_file_free(AtomicFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AtomicFile, atomic_file_free)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* Sets "cannot @verb @path: " and errno's text, and returns FALSE. */
gboolean files_fail(GError **error, const char *verb, const char *path);

G_GNUC_WARN_UNUSED_RESULT
gboolean files_make_folder(const char *path, int mode, GError **error);

/* Whether both exist and are one file or folder, by whatever links. */
gboolean files_are_same(const char *path, const char *other);

/* Maps a whole file. */
GBytes *files_map(const char *path, GError **error);

/* Maps a regular file that the user named, so a failure is HOST_ERROR_INVALID. */
GBytes *files_map_input(const char *path, GError **error);
GBytes *files_map_fd(int fd, GError **error);

/* The text of the file @name in @folder, or NULL. Free it with g_free(). */
char *files_read_text(const char *folder, const char *name);

/* Replaces @path in one step. */
G_GNUC_WARN_UNUSED_RESULT
gboolean files_write(const char *path, const void *data, gsize size, GError **error);

G_GNUC_WARN_UNUSED_RESULT
gboolean files_copy(const char *from, const char *to, GError **error);

/* The names in @folder, in version order; none if it cannot be read. */
GStrv files_list(const char *folder);

/* The paths of the regular files below @folder, sorted. Follows no link below it. */
GPtrArray *files_walk(const char *folder);

/* Removes @path and everything below it, as far as it can. */
void files_remove(const char *path);

guint64 files_usage_bytes(const char *folder);

/* Whether @folder has a regular file at @name. */
gboolean files_has(const char *folder, const char *name);

/* Text that changes whenever the file does. */
char *files_stamp(const char *path);

char *files_sha256(const char *path, GError **error);
