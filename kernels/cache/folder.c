#include "kernels/cache/folder.h"

#include "host/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#define CACHE_FORMAT "kernels-v1"
#define MAKE_ATTEMPTS 8
#define SECOND_NS 1000000000

/* A seal lists each file's name, size, time of change and SHA-256. */
#define SEAL_NAME "seal"
#define SEAL_TYPE "a(ayxxs)"

struct CacheLock {
    int fd;
    char *path;
};

char *kernel_cache_root(void)
{
    /* GLib would remember the first answer, and would take a relative path, which XDG forbids. */
    const char *base = g_getenv("XDG_CACHE_HOME");

    if (base && g_path_is_absolute(base))
        return g_build_filename(base, "coldread", NULL);
    return g_build_filename(g_get_home_dir(), ".cache", "coldread", NULL);
}

char *cache_path(const char *first, ...)
{
    g_autofree char *root = kernel_cache_root();
    va_list parts;

    va_start(parts, first);
    g_autofree char *rest = g_build_filename_valist(first, &parts);
    va_end(parts);
    return g_build_filename(root, CACHE_FORMAT, rest, NULL);
}

/* Fails with ESTALE if the file was removed by whoever had the lock before. */
static gboolean lock_existing(int fd, int operation)
{
    struct stat status;

    if (TEMP_FAILURE_RETRY(flock(fd, operation)) != 0 || fstat(fd, &status) != 0)
        return FALSE;
    errno = ESTALE;
    return status.st_nlink > 0;
}

static CacheFolder *lock_folder(const char *path, int operation)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return NULL;

    CacheFolder *folder = g_new0(CacheFolder, 1);
    folder->path = g_strdup(path);
    folder->fd = fd;
    if (!lock_existing(fd, operation))
        g_clear_pointer(&folder, cache_folder_release);
    return folder;
}

CacheFolder *cache_folder_hold(const char *path)
{
    return lock_folder(path, LOCK_SH);
}

CacheFolder *cache_folder_make(const char *path, GError **error)
{
    /* A sweep may take the folder before it is held. */
    for (int attempt = 0; attempt < MAKE_ATTEMPTS; attempt++) {
        if (!files_make_folder(path, 0755, error))
            return NULL;
        CacheFolder *folder = cache_folder_hold(path);
        if (folder)
            return folder;
    }
    files_fail(error, "lock", path);
    return NULL;
}

CacheFolder *cache_folder_make_fresh(const char *area, GError **error)
{
    g_autofree char *name = g_uuid_string_random();
    g_autofree char *path = cache_path(area, name, NULL);
    CacheFolder *folder = cache_folder_make(path, error);

    if (folder)
        folder->discard = TRUE;
    return folder;
}

void cache_folder_release(CacheFolder *folder)
{
    if (folder->discard)
        files_remove(folder->path);
    close(folder->fd);
    g_free(folder->path);
    g_free(folder);
}

void cache_folder_sweep(const char *area, gboolean (*in_use)(const char *name))
{
    g_autofree char *parent = cache_path(area, NULL);
    g_auto(GStrv) names = files_list(parent);

    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(parent, *name, NULL);
        /* Lock, then ask: a folder's maker names it before letting go of it. */
        g_autoptr(CacheFolder) folder = lock_folder(path, LOCK_EX | LOCK_NB);
        if (!folder || (in_use && in_use(*name)))
            continue;

        /* Moved aside first, so that an interrupted removal leaves no part under its name. */
        g_autofree char *unique = g_uuid_string_random();
        g_autofree char *aside = g_build_filename(parent, unique, NULL);
        files_remove(g_rename(path, aside) == 0 ? aside : path);
    }
}

static gint64 modified_ns(const struct stat *status)
{
    return (gint64)((guint64)status->st_mtim.tv_sec * SECOND_NS + status->st_mtim.tv_nsec);
}

gboolean cache_folder_seal(const CacheFolder *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = files_walk(folder->path);
    g_autoptr(GVariantBuilder) files = g_variant_builder_new(G_VARIANT_TYPE(SEAL_TYPE));

    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i], *name = path + strlen(folder->path) + 1;
        struct stat status;

        if (g_str_has_prefix(name, SEAL_NAME) || g_str_has_prefix(name, FOLDER_STATE "/"))
            continue;
        if (stat(path, &status) != 0)
            return files_fail(error, "read", path);
        g_autofree char *sha256 = files_sha256(path, error);
        if (!sha256)
            return FALSE;
        g_variant_builder_add(files, "(^ayxxs)", name, (gint64)status.st_size, modified_ns(&status),
                              sha256);
    }

    g_autoptr(GVariant) seal = g_variant_ref_sink(g_variant_builder_end(files));
    g_autofree char *path = g_build_filename(folder->path, SEAL_NAME, NULL);
    return files_write(path, g_variant_get_data(seal), g_variant_get_size(seal), error);
}

static gboolean file_is_intact(const CacheFolder *folder, const char *name, gint64 size,
                               gint64 time_ns, const char *sha256)
{
    struct stat status;

    if (fstatat(folder->fd, name, &status, 0) != 0 || status.st_size != size)
        return FALSE;
    if (modified_ns(&status) == time_ns)
        return TRUE;

    /* A cache that was copied or restored has new times. Put them back, to hash only once. */
    g_autofree char *path = g_build_filename(folder->path, name, NULL);
    g_autofree char *actual = files_sha256(path, NULL);
    if (g_strcmp0(actual, sha256) != 0)
        return FALSE;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                               {.tv_sec = time_ns / SECOND_NS, .tv_nsec = time_ns % SECOND_NS}};
    (void)utimensat(folder->fd, name, times, 0);
    return TRUE;
}

gboolean cache_folder_is_intact(const CacheFolder *folder)
{
    g_autofree char *path = g_build_filename(folder->path, SEAL_NAME, NULL);
    g_autoptr(GBytes) bytes = files_map_input(path, NULL);
    if (!bytes)
        return FALSE;

    g_autoptr(GVariant) seal =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(SEAL_TYPE), bytes, FALSE));
    const char *name, *sha256;
    gint64 size, time_ns;
    GVariantIter files;

    if (g_variant_iter_init(&files, seal) == 0)
        return FALSE;
    while (g_variant_iter_next(&files, "(^&ayxx&s)", &name, &size, &time_ns, &sha256))
        if (!file_is_intact(folder, name, size, time_ns, sha256))
            return FALSE;
    return TRUE;
}

CacheLock *cache_lock(const char *key, const Listener *listener, GError **error)
{
    g_autofree char *folder = cache_path("locks", NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    g_autofree char *path = g_build_filename(folder, name, NULL);

    if (!files_make_folder(folder, 0755, error))
        return NULL;
    /* Each holder removes the file as it leaves, and those who waited on it start again. */
    for (int fd; (fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644)) >= 0;) {
        if (flock(fd, LOCK_EX | LOCK_NB) != 0)
            listener_tell(listener, "waiting for another coldread that is working on %s", key);
        if (lock_existing(fd, LOCK_EX))
            return g_memdup2(&(CacheLock){.fd = fd, .path = g_steal_pointer(&path)},
                             sizeof(CacheLock));
        close(fd);
        if (errno != ESTALE)
            break;
    }
    files_fail(error, "lock", path);
    return NULL;
}

void cache_unlock(CacheLock *lock)
{
    g_unlink(lock->path);
    close(lock->fd);
    g_free(lock->path);
    g_free(lock);
}
