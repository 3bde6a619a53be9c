/* The cache's folders, and how processes share them.
 *
 * Whoever uses a folder holds it: a shared flock(), which ends with the process. A sweep removes
 * only folders that nobody holds and nothing names, so an interrupted download needs no more care
 * than that. A finished folder has a seal, by which damage is noticed. */
#pragma once

#include "kernels/tools/tool.h"

/* A path in this format's cache of kernels, from NULL-terminated parts. */
char *cache_path(const char *first, ...) G_GNUC_NULL_TERMINATED;

typedef struct CacheFolder {
    char *path;
    int fd;
    gboolean discard; /* remove it on release */
} CacheFolder;

/* Holds the folder at @path. NULL if there is none. */
CacheFolder *cache_folder_hold(const char *path);

/* Holds it, making it if need be. */
CacheFolder *cache_folder_make(const char *path, GError **error);

/* Makes and holds a folder with a new name in the cache's @area, with `discard` set. */
CacheFolder *cache_folder_make_fresh(const char *area, GError **error);

void cache_folder_release(CacheFolder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CacheFolder, cache_folder_release)

/* Removes each folder of @area that is not held, and that @in_use, given its name, disowns. */
void cache_folder_sweep(const char *area, gboolean (*in_use)(const char *name));

/* Records the files that @folder has now, apart from those below FOLDER_STATE. */
G_GNUC_WARN_UNUSED_RESULT
gboolean cache_folder_seal(const CacheFolder *folder, GError **error);
#define FOLDER_STATE "state"

/* Whether @folder is sealed and its files are as they were. Reads only those whose time changed. */
gboolean cache_folder_is_intact(const CacheFolder *folder);

/* Lets one process at a time do the work called @key. Tells @listener if it has to wait. */
typedef struct CacheLock CacheLock;
CacheLock *cache_lock(const char *key, const Listener *listener, GError **error);
void cache_unlock(CacheLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CacheLock, cache_unlock)
