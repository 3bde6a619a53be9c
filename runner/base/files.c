#include "runner/base/files.h"

#include "runner/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

gboolean files_fail(GError **error, const char *verb, const char *path)
{
    const char *cause =
        errno == ENOSPC ? "the disk is full (No space left on device)" : g_strerror(errno);
    return runner_fail(error, RUNNER_ERROR_BROKEN, "cannot %s %s: %s", verb, path, cause);
}

gboolean files_make_folder(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0777) == 0 || files_fail(error, "create", path);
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

AtomicFile *atomic_file_new(const char *path, GError **error)
{
    g_autofree char *temporary_path = g_strconcat(path, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary_path, O_WRONLY | O_CLOEXEC, 0666);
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
