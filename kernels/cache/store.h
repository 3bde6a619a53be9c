/* Puts kernels into the cache, and makes a Kernel of what is there. */
#pragma once

#include "host/btf/types.h"
#include "kernels/cache/entry.h"
#include "kernels/cache/folder.h"

struct KernelInternals {
    CacheFolder *image;
    CacheFolder *contents; /* or NULL */
    GHashTable *config;    /* with its strings unquoted; or NULL */
    Types *types;          /* parsed when first needed */
};

/* Holds the folder of @entry's package or build. NULL if it has none, or that is damaged. */
CacheFolder *store_hold_contents(const CacheEntry *entry);

/* The kernel of @entry, or NULL if any of it is missing or damaged. @image_file is where the image
 * lies if that is outside the cache, and otherwise NULL. */
Kernel *store_load(const CacheEntry *entry, const char *image_file);

/* Adds a kernel under the key, stamp and origin of @wanted. Give either its @image_file, or a
 * folder of @contents that has one. The caller has the cache_lock() of the key. */
Kernel *store_add(const CacheEntry *wanted, const char *image_file, CacheFolder *contents,
                  const Listener *listener, GError **error);
