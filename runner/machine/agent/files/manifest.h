/* Works out which of the host's files, folders and links a guest needs. Sends nothing. */
#pragma once

#include <glib.h>

typedef struct {
    char *guest_path;
    guint mode;   /* st_mode */
    char *source; /* a file's path on the host, a link's target, or NULL for a folder */
    guint64 size_bytes;
    char *version; /* differs whenever the guest's copy would */
} ManifestItem;

typedef struct {
    GPtrArray *items;     /* ManifestItem, in the order in which to make them */
    GHashTable *listed;   /* their guest paths */
    GHashTable *examined; /* the programs whose needs have been listed */
} Manifest;

Manifest *manifest_new(void);
void manifest_free(Manifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifest, manifest_free)

/* Paths are absolute. Errors are RUNNER_ERROR_USAGE. */

/* A file or a whole folder, at @guest_path, or at its own path if that is NULL. */
G_GNUC_WARN_UNUSED_RESULT
gboolean manifest_add_path(Manifest *manifest, const char *path, const char *guest_path,
                           GError **error);

/* A program, and all that it needs to start. */
G_GNUC_WARN_UNUSED_RESULT
gboolean manifest_add_program(Manifest *manifest, const char *path, GError **error);
