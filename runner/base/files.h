#pragma once

#include <glib.h>
#include <stdio.h>

/* A file that appears whole under its name, or not at all. */
typedef struct {
    FILE *stream;
    char *path;
    char *temporary_path;
    gboolean skip_sync; /* for a cache that checks what it reads */
} AtomicFile;

AtomicFile *atomic_file_new(const char *path, GError **error);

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
gboolean files_make_folder(const char *path, GError **error);

/* Whether both exist and are one file or folder, by whatever links. */
gboolean files_are_same(const char *path, const char *other);

/* Maps a whole file. */
GBytes *files_map(const char *path, GError **error);
