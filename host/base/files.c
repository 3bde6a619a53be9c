#include "host/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)

gboolean files_fail(GError **error, const char *verb, const char *path)
{
    const char *cause =
        errno == ENOSPC ? "the disk is full (No space left on device)" : g_strerror(errno);
    return host_fail(error, HOST_ERROR_FAILED, "cannot %s %s: %s", verb, path, cause);
}

gboolean files_make_folder(const char *path, int mode, GError **error)
{
    return g_mkdir_with_parents(path, mode) == 0 || files_fail(error, "create", path);
}

gboolean files_are_same(const char *path, const char *other)
{
    struct stat first, second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

GBytes *files_map(const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

GBytes *files_map_fd(int fd, GError **error)
{
    /* A private, writable mapping, because libelf wants memory that it may change. */
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, TRUE, error);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

GBytes *files_map_input(const char *path, GError **error)
{
    struct stat status;
    g_autoptr(GBytes) bytes = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return host_fail_null(error, HOST_ERROR_INVALID, "cannot read %s: %s", path,
                              g_strerror(errno));
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        bytes = files_map_fd(fd, error);
    else
        (void)host_refuse(error, "%s is not a regular file", path);
    close(fd);
    return g_steal_pointer(&bytes);
}

char *files_read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

gboolean files_write(const char *path, const void *data, gsize size, GError **error)
{
    g_autoptr(GError) cause = NULL;

    return g_file_set_contents(path, size ? data : "", size, &cause) ||
           host_fail(error, HOST_ERROR_FAILED, "%s", cause->message);
}

gboolean files_copy(const char *from, const char *to, GError **error)
{
    g_autoptr(GBytes) bytes = files_map_input(from, error);
    return bytes && files_write(to, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

GStrv files_list(const char *folder)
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

GPtrArray *files_walk(const char *folder)
{
    g_autoptr(FTS) tree = open_tree(folder, FTS_COMFOLLOW);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

    for (FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            g_ptr_array_add(paths, g_strdup(entry->fts_path));
    g_ptr_array_sort(paths, compare_names);
    return paths;
}

void files_remove(const char *path)
{
    g_autoptr(FTS) tree = open_tree(path, 0);

    for (FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info != FTS_D)
            remove(entry->fts_path);
}

guint64 files_usage_bytes(const char *folder)
{
    g_autoptr(FTS) tree = open_tree(folder, 0);
    guint64 bytes = 0;

    for (FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            bytes += entry->fts_statp->st_blocks * S_BLKSIZE;
    return bytes;
}

gboolean files_has(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

char *files_stamp(const char *path)
{
    struct stat status = {0};

    (void)stat(path, &status);
    return g_strdup_printf("%ju-%jd-%jd.%09ld", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                           (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

char *files_sha256(const char *path, GError **error)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    guchar block[64 * 1024];
    ssize_t count = -1;

    while (fd >= 0 && (count = read(fd, block, sizeof block)) > 0)
        g_checksum_update(checksum, block, count);
    if (count < 0)
        (void)host_refuse(error, "cannot read %s: %s", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return count < 0 ? NULL : g_strdup(g_checksum_get_string(checksum));
}

AtomicFile *atomic_file_new(const char *path, GError **error)
{
    return atomic_file_new_full(path, 0666, error);
}

AtomicFile *atomic_file_new_full(const char *path, int mode, GError **error)
{
    g_autofree char *temporary_path = g_strconcat(path, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary_path, O_WRONLY | O_CLOEXEC, mode);
    if (fd < 0) {
        files_fail(error, "write", path);
        return NULL;
    }
    AtomicFile *file = g_new0(AtomicFile, 1);
    file->stream = fdopen(fd, "w");
    file->path = g_strdup(path);
    file->temporary_path = g_steal_pointer(&temporary_path);
    return file;
}

gboolean atomic_file_commit(AtomicFile *file, GError **error)
{
    if (fflush(file->stream) != 0 || ferror(file->stream) ||
        (!file->skip_sync && fsync(fileno(file->stream)) != 0) ||
        rename(file->temporary_path, file->path) != 0)
        return files_fail(error, "write", file->path);
    g_clear_pointer(&file->temporary_path, g_free);
    return TRUE;
}

void atomic_file_free(AtomicFile *file)
{
    fclose(file->stream);
    if (file->temporary_path)
        unlink(file->temporary_path);
    g_free(file->temporary_path);
    g_free(file->path);
    g_free(file);
}
