/* The cache's index: what each spec stood for when it was last opened. */
#pragma once

#include <glib.h>

typedef struct {
    char *key;      /* the spec, with any path made absolute */
    char *stamp;    /* of the files that a path names; otherwise "" */
    char *origin;   /* for people */
    char *contents; /* the folder in contents/ with a package's or a build's files; or "" */
    char *sha256;   /* the folder in images/ */
    char *release;
} CacheEntry;

/* NULL if there is none, or it is damaged. */
CacheEntry *cache_entry_read(const char *key);

G_GNUC_WARN_UNUSED_RESULT
gboolean cache_entry_write(const CacheEntry *entry, GError **error);

void cache_entry_free(CacheEntry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CacheEntry, cache_entry_free)

/* Every CacheEntry, sorted by key. */
GPtrArray *cache_entry_list(void);

/* Whether there was one. */
gboolean cache_entry_remove(const char *key);

/* Drops the entries of files that are gone, then all that no entry names and no process holds. */
void cache_entry_sweep(void);

/* The disk space that @entry names, some of which other entries may share. */
guint64 cache_entry_size_bytes(const CacheEntry *entry);
