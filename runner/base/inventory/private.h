/* What the files of the inventory share. */
#pragma once

#include "runner/base/digest.h"
#include "runner/base/inventory/inventory.h"

#define DRAFTS_PREFIX ".coldread-draft-"

typedef struct {
    guint64 size_bytes;
    guint64 pending_bytes; /* of a write under way, which may follow in part or whole */
    DigestText digest;     /* of the first @size_bytes */
} Contents;

typedef struct {
    char *name;
    gboolean is_folder;
    Contents contents;
    Contents replaced; /* what it holds if coldread died just before replacing it; or zeros */
    guint64 serial;    /* later entries have higher ones */
    off_t offset;      /* of its line in the record */
    Digest *running;   /* of a file that this process created */
} InventoryEntry;

struct Inventory {
    char *folder;
    char *path;          /* of the record */
    int fd;              /* of the record, which it keeps locked */
    off_t length;        /* of the record */
    off_t drafts_offset; /* of the line that names @drafts */
    gboolean changed;    /* since the record was read or rewritten */
    char *drafts;        /* the name of this process's folder of drafts */
    GHashTable *entries; /* InventoryEntry, by name */
    GHashTable *notes;
    guint64 serial;
};

/* record.c: the record on disk. */

/* Locks and reads it. Adds to @abandoned the draft folders of processes that died. */
gboolean record_open(Inventory *inventory, gboolean wait, GPtrArray *abandoned, GError **error);

/* Lists @name in memory only. */
InventoryEntry *record_set(Inventory *inventory, const char *name, gboolean is_folder,
                           Contents contents);
void record_entry_free(InventoryEntry *entry);

/* These add a line, or for record_update() change the entry's own. They set errno. */
gboolean record_add(Inventory *inventory, InventoryEntry *entry);
gboolean record_add_drafts(Inventory *inventory);
gboolean record_add_note(Inventory *inventory, const char *key, const char *value);
gboolean record_update(const Inventory *inventory, const InventoryEntry *entry);

/* Replaces the record with one that has just what is in memory. Sets errno. */
gboolean record_rewrite(Inventory *inventory);

/* The entries, oldest first. Free only the list. */
GList *record_entries(const Inventory *inventory);

/* recognise.c tells coldread's files from their contents, in a folder with no record: one that
 * coldread 0.1.0 wrote, or a CI artifact that has lost its hidden files. Each returns names
 * relative to @folder, with folders before what they hold. Free them with g_strfreev(). */
char **recognise_run(const char *folder);

/* The reports, a matrix's cell list and a run's trace. */
char **recognise_reports(const char *folder);

/* inventory.c */

/* Checks that @name may be written, and makes the folders above it. */
gboolean inventory_make_way(Inventory *inventory, const char *name, GError **error);
