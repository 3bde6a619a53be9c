#include "kernels/cached.h"

#include "host/base/files.h"
#include "kernels/cache/entry.h"
#include "kernels/kbuild/source.h"
#include "kernels/spec.h"

#include <stdlib.h>

/* The folder of the build called @name, or NULL. */
static char *find_build(const char *name)
{
    g_autofree char *path = spec_check_name(name, NULL) ? cache_path("builds", name, NULL) : NULL;
    return path && g_file_test(path, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&path) : NULL;
}

static void cached_kernel_free(void *pointer)
{
    CachedKernel *cached = pointer;

    g_free(cached->spec);
    g_free(cached->release);
    g_free(cached->origin);
    g_free(cached);
}

static void add_row(GPtrArray *rows, const char *key, const CacheEntry *entry)
{
    CachedKernel *cached = g_new0(CachedKernel, 1);
    g_autofree char *build = find_build(key);

    cached->spec = g_strdup(key);
    cached->size_bytes = build ? files_usage_bytes(build) : 0;
    if (entry) {
        cached->release = g_strdup(entry->release);
        cached->origin = g_strdup(entry->origin);
        cached->size_bytes += cache_entry_size_bytes(entry);
    }
    g_ptr_array_add(rows, cached);
}

GPtrArray *cached_kernels_list(void)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func(cached_kernel_free);
    g_autoptr(GPtrArray) entries = cache_entry_list();
    g_autofree char *folder = cache_path("builds", NULL);
    g_auto(GStrv) builds = files_list(folder);

    for (guint i = 0; i < entries->len; i++) {
        const CacheEntry *entry = entries->pdata[i];
        add_row(rows, entry->key, entry);
    }
    for (char **name = builds; *name; name++) {
        g_autoptr(CacheEntry) entry = cache_entry_read(*name);
        if (!entry)
            add_row(rows, *name, NULL);
    }
    return rows;
}

gboolean cached_kernels_remove(const char *spec, KernelProgress progress, void *data,
                               GError **error)
{
    g_autoptr(CacheLock) lock =
        cache_lock(spec, &(Listener){.function = progress, .data = data}, error);
    if (!lock)
        return FALSE;

    g_autofree char *build = find_build(spec);
    g_autofree char *path = realpath(spec, NULL);
    if (!cache_entry_remove(spec) && !build && !(path && cache_entry_remove(path)))
        return host_refuse(error, "%s is not in the cache; see `coldread kernel list`", spec);
    if (build)
        files_remove(build);
    cache_entry_sweep();
    source_sweep();
    return TRUE;
}
