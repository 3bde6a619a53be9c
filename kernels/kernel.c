#include "kernels/kernel.h"

#include "kernels/cache/store.h"
#include "kernels/fetch/debian.h"
#include "kernels/fetch/mirror.h"
#include "kernels/image/locate.h"
#include "kernels/spec.h"
#include "kernels/tools/unpack.h"

/* The entry for @spec, unless its files have changed since. */
static CacheEntry *current_entry(const KernelSpec *spec)
{
    g_autoptr(CacheEntry) entry = cache_entry_read(spec->key);
    return entry && g_str_equal(entry->stamp, spec->stamp) ? g_steal_pointer(&entry) : NULL;
}

static Kernel *load(const KernelSpec *spec)
{
    g_autoptr(CacheEntry) entry = current_entry(spec);
    return entry ? store_load(entry, spec->kind == SPEC_IMAGE ? spec->files[0] : NULL) : NULL;
}

static Kernel *add(const KernelSpec *spec, char *origin, CacheFolder *contents,
                   const Listener *listener, GError **error)
{
    CacheEntry entry = {.key = spec->key, .stamp = spec->stamp, .origin = origin};
    return store_add(&entry, contents ? NULL : spec->files[0], contents, listener, error);
}

static Kernel *add_packages(const KernelSpec *spec, char *origin, char **packages,
                            const Listener *listener, GError **error)
{
    g_autoptr(CacheFolder) contents = cache_folder_make_fresh("contents", error);
    if (!contents)
        return NULL;

    for (char **package = packages; *package; package++) {
        listener_tell(listener, "unpacking %s", strrchr(*package, '/') + 1);
        if (!unpack_package(*package, locate_wants_file, contents->path, error))
            return NULL;
    }
    return add(spec, origin, contents, listener, error);
}

static Kernel *download(const KernelSpec *spec, gboolean update, const Listener *listener,
                        GError **error)
{
    g_autofree char *package = spec->kind == SPEC_DEBIAN ? NULL : g_strdup(spec->name);
    g_autofree char *origin = NULL;

    listener_tell(listener, "looking for %s in apt's package lists", spec->key);
    g_autoptr(Apt) apt =
        package ? apt_new(NULL, error) : debian_find(spec->name, update, &package, error);
    g_auto(GStrv) parts = apt ? apt_resolve(apt, package, &origin, error) : NULL;
    if (!parts)
        return NULL;

    g_autoptr(Kernel) cached = load(spec);
    if (cached && g_str_equal(cached->origin, origin))
        return g_steal_pointer(&cached);

    listener_tell(listener, "downloading %s", origin);
    g_auto(GStrv) files = apt_download(apt, (const char *const *)parts, error);
    return files ? add_packages(spec, origin, files, listener, error) : NULL;
}

/* Ubuntu lets only root read the images in /boot, but anyone may download their packages. */
static Kernel *download_host(const KernelSpec *spec, const Listener *listener, GError **error)
{
    g_autoptr(GError) failure = NULL;
    Kernel *kernel =
        apt_check_package(spec->name, &failure) ? download(spec, FALSE, listener, &failure) : NULL;

    if (!kernel)
        g_set_error(error, HOST_ERROR,
                    failure->code == HOST_ERROR_FAILED ? HOST_ERROR_FAILED : HOST_ERROR_UNAVAILABLE,
                    "%s, and its package cannot stand in (%s); choose another kernel with -k, or "
                    "name a Debian mirror in " MIRROR_VARIABLE,
                    spec->no_image->message, failure->message);
    return kernel;
}

static Kernel *fetch(const KernelSpec *spec, gboolean update, const Listener *listener,
                     GError **error)
{
    switch (spec->kind) {
    case SPEC_IMAGE:
        return add(spec, spec->files[0], NULL, listener, error);
    case SPEC_PACKAGES:
        return add_packages(spec, spec->key, spec->files, listener, error);
    case SPEC_APT:
    case SPEC_DEBIAN:
        return download(spec, update, listener, error);
    case SPEC_HOST_PACKAGE:
        return download_host(spec, listener, error);
    case SPEC_BUILT:
        break;
    }
    (void)host_fail(error, HOST_ERROR_FAILED,
                    "the cached files of %s are damaged; run `coldread kernel build` again",
                    spec->key);
    return NULL;
}

/* Does the least that yields the kernel, with its lock held. */
static Kernel *restore(const KernelSpec *spec, const Listener *listener, GError **error)
{
    /* Whoever had the lock may have done it all. */
    Kernel *kernel = load(spec);
    if (kernel)
        return kernel;

    g_autoptr(CacheEntry) entry = current_entry(spec);
    g_autoptr(CacheFolder) contents = entry ? store_hold_contents(entry) : NULL;
    if (contents)
        return add(spec, entry->origin, contents, listener, error);
    return fetch(spec, FALSE, listener, error);
}

static Kernel *open_spec(const char *text, gboolean update, const Listener *listener,
                         GError **error)
{
    g_autoptr(KernelSpec) spec = spec_parse(text, error);
    if (!spec)
        return NULL;

    update = update && (spec->kind == SPEC_APT || spec->kind == SPEC_DEBIAN);
    Kernel *kernel = update ? NULL : load(spec);
    if (!kernel) {
        g_autoptr(CacheLock) lock = cache_lock(spec->key, listener, error);
        if (!lock)
            return NULL;
        kernel = update ? fetch(spec, TRUE, listener, error) : restore(spec, listener, error);
        cache_entry_sweep();
        if (error && g_error_matches(*error, HOST_ERROR, HOST_ERROR_UNAVAILABLE))
            g_prefix_error(error, "the kernel %s" KERNEL_UNAVAILABLE_WORDS, spec->key);
    }
    if (kernel) {
        g_free(kernel->spec);
        kernel->spec = g_strdup(text);
    }
    return kernel;
}

Kernel *kernel_open(const char *spec, KernelProgress progress, void *data, GError **error)
{
    return open_spec(spec, FALSE, &(Listener){.function = progress, .data = data}, error);
}

Kernel *kernel_update(const char *spec, KernelProgress progress, void *data, GError **error)
{
    return open_spec(spec, TRUE, &(Listener){.function = progress, .data = data}, error);
}
