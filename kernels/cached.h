/* What the cache holds, and taking things out of it. */
#pragma once

#include "kernels/kernel.h"

typedef struct {
    char *spec;
    char *release; /* NULL for a build that has never finished */
    char *origin;  /* likewise */
    guint64 size_bytes;
} CachedKernel;

/* Every CachedKernel. The array frees its members. */
GPtrArray *cached_kernels_list(void);

/* Removes a kernel, with its objects if it was built. A run that has it open is not disturbed:
 * its files go later. A file that @spec names is never touched. */
G_GNUC_WARN_UNUSED_RESULT
gboolean cached_kernels_remove(const char *spec, KernelProgress progress, void *data,
                               GError **error);
