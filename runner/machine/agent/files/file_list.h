/* Works out which of the host's files, folders and links a guest needs. Sends nothing. */
#pragma once

#include "runner/machine/layout/layout.h"

typedef struct {
    char *guest_path;
    guint mode;   /* st_mode */
    char *source; /* a file's path on the host, a link's target, or NULL for a folder */
    guint64 size_bytes;
    char *version; /* differs whenever the guest's copy would */
} ListedFile;

typedef struct {
    const Layout *layout; /* or NULL */
    GPtrArray *items;     /* ListedFile, in the order in which to make them */
    GHashTable *listed;   /* their guest paths */
    GHashTable *examined; /* the programs whose needs have been listed */
} FileList;

FileList *file_list_new(const Layout *layout);
void file_list_free(FileList *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileList, file_list_free)

/* These look at nothing on the host. The first takes S_IFDIR, or S_IFLNK and a @target. The second
 * puts a regular @file of another list at @guest_path. */
void file_list_add_special(FileList *files, const char *guest_path, mode_t type,
                           const char *target);
void file_list_add_as(FileList *files, const ListedFile *file, const char *guest_path, guint mode);

/* Paths are absolute. Errors are RUNNER_ERROR_USAGE. */

/* A file or a whole folder, at @guest_path, or at its own path if that is NULL. */
G_GNUC_WARN_UNUSED_RESULT
gboolean file_list_add_path(FileList *files, const char *path, const char *guest_path,
                            GError **error);

/* A program, and all that it needs to start. */
G_GNUC_WARN_UNUSED_RESULT
gboolean file_list_add_program(FileList *files, const char *path, GError **error);

/* The loader and the libraries of the ELF file at @path, which has no links, but not the file. */
G_GNUC_WARN_UNUSED_RESULT
gboolean file_list_add_libraries(FileList *files, const char *path, GError **error);
