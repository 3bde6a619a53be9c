/* The files that coldread wrote in a folder, each known by a digest of its contents. Whatever is
 * written or removed in a result folder goes through here, so that no other file is ever touched.
 * The record is kept up to date before each write, and so holds after `kill -9`.
 *
 * Names are relative to the folder, and may have slashes. No link below the folder is followed. */
#pragma once

#include <glib.h>
#include <stdio.h>

#define RESULT_FILE "result.json"
#define MATRIX_FILE "matrix.json"

typedef struct Inventory Inventory;

/* A folder has one of each. A process may have each open once. */
typedef enum {
    INVENTORY_RUN,     /* opening it is refused while another process has it */
    INVENTORY_REPORTS, /* opening it waits for the other process */
} InventoryKind;

/* Makes @folder if need be. Where there is no record, the files that can be recognised as
 * coldread's are taken in. */
Inventory *inventory_open(const char *folder, InventoryKind kind, GError **error);

/* Its streams must have been closed. Unpublished drafts are removed. */
void inventory_close(Inventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inventory, inventory_close)

const char *inventory_folder(const Inventory *inventory);

/* The listed files and folders, oldest first. Free with g_strfreev(). */
char **inventory_names(const Inventory *inventory);

/* Whether @name may be written: it is absent, or just as coldread wrote it, and nothing but
 * folders leads to it. Otherwise a usage error that names what is in the way. */
G_GNUC_WARN_UNUSED_RESULT
gboolean inventory_check(const Inventory *inventory, const char *name, GError **error);

/* The same in an inventory that is not open. Makes no folder. */
G_GNUC_WARN_UNUSED_RESULT
gboolean inventory_check_in(const char *folder, InventoryKind kind, const char *name,
                            GError **error);

/* Removes a file if it is just as coldread wrote it, or a folder that coldread made if it is empty.
 * Anything else is left, which is no error. */
G_GNUC_WARN_UNUSED_RESULT
gboolean inventory_delete(Inventory *inventory, const char *name, GError **error);

/* The same for everything, newest first. Also drops the notes. */
G_GNUC_WARN_UNUSED_RESULT gboolean inventory_clear(Inventory *inventory, GError **error);

/* For a file that appears whole: write it at the path that the first returns (free it with
 * g_free()), and move it into place with the second. A draft may be a folder of files. */
char *inventory_draft(const Inventory *inventory, const char *name);
G_GNUC_WARN_UNUSED_RESULT
gboolean inventory_publish(Inventory *inventory, const char *name, GError **error);

/* Both steps, for @size bytes; -1 takes a string. */
G_GNUC_WARN_UNUSED_RESULT
gboolean inventory_write(Inventory *inventory, const char *name, const char *bytes, gssize size,
                         GError **error);

/* For a file that grows while others read it. The stream has no descriptor and cannot seek. A
 * failed write cuts the file back to its last whole line, and fails all later ones. */
FILE *inventory_create(Inventory *inventory, const char *name, GError **error);

/* Adds to a file from inventory_create() whose stream is closed, and holds no descriptor. */
G_GNUC_WARN_UNUSED_RESULT
gboolean inventory_append(Inventory *inventory, const char *name, const void *bytes, size_t size,
                          GError **error);

/* Notes are kept in the record. A note that is not set is NULL; @key has no "=". */
const char *inventory_note(const Inventory *inventory, const char *key);
G_GNUC_WARN_UNUSED_RESULT
gboolean inventory_set_note(Inventory *inventory, const char *key, const char *value,
                            GError **error);
