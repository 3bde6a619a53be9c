#include "kernels/base/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdint.h>
#include <stdlib.h>

G_DEFINE_QUARK(coldread_kernel_error, kernel_error)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)

gboolean disk_fail(GError **error, const char *verb, const char *path)
{
    return kernel_fail(error, "cannot %s %s: %s", verb, path, g_strerror(errno));
}

gboolean disk_make_folder(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0755) == 0 || disk_fail(error, "create", path);
}

GBytes *disk_map_fd(int fd, GError **error)
{
    /* A private, writable mapping, because libelf wants memory that it may change. */
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, TRUE, error);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

GBytes *disk_map(const char *path, GError **error)
{
    struct stat status;
    g_autoptr(GBytes) bytes = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0) {
        (void)kernel_refuse(error, "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        bytes = disk_map_fd(fd, error);
    else
        (void)kernel_refuse(error, "%s is not a regular file", path);
    close(fd);
    return g_steal_pointer(&bytes);
}

gboolean disk_write(const char *path, const void *data, gsize size, GError **error)
{
    g_autoptr(GError) cause = NULL;

    return g_file_set_contents(path, size ? data : "", size, &cause) ||
           kernel_fail(error, "%s", cause->message);
}

gboolean disk_copy(const char *from, const char *to, GError **error)
{
    g_autoptr(GBytes) bytes = disk_map(from, error);
    return bytes && disk_write(to, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

GStrv disk_list(const char *folder)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    GPtrArray *names = g_ptr_array_new();

    for (const char *name; dir && (name = g_dir_read_name(dir));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

static FTS *open_tree(const char *path, int flags)
{
    char *roots[] = {(char *)path, NULL};
    return fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | flags, NULL);
}

GPtrArray *disk_walk(const char *folder)
{
    g_autoptr(FTS) tree = open_tree(folder, FTS_COMFOLLOW);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

    for (FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            g_ptr_array_add(paths, g_strdup(entry->fts_path));
    g_ptr_array_sort(paths, compare_names);
    return paths;
}

void disk_remove(const char *path)
{
    g_autoptr(FTS) tree = open_tree(path, 0);

    for (FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info != FTS_D)
            (void)g_remove(entry->fts_path);
}

guint64 disk_usage_bytes(const char *folder)
{
    g_autoptr(FTS) tree = open_tree(folder, 0);
    guint64 bytes = 0;

    for (FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            bytes += entry->fts_statp->st_blocks * S_BLKSIZE;
    return bytes;
}

gboolean disk_has(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

char *disk_stamp(const char *path)
{
    struct stat status = {0};

    (void)stat(path, &status);
    return g_strdup_printf("%ju-%jd-%jd.%09ld", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                           (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

char *disk_sha256(const char *path, GError **error)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    guchar block[64 * 1024];
    ssize_t count = -1;

    while (fd >= 0 && (count = read(fd, block, sizeof block)) > 0)
        g_checksum_update(checksum, block, count);
    if (count < 0)
        (void)kernel_refuse(error, "cannot read %s: %s", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return count < 0 ? NULL : g_strdup(g_checksum_get_string(checksum));
}
