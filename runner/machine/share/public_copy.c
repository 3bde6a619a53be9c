#include "runner/machine/share/public_copy.h"

#include "host/base/files.h"
#include "runner/base/descriptor.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define PUBLIC_FOLDER (S_IROTH | S_IXOTH)
#define KEPT_BITS 0755

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static gboolean copy_folder(int from, int to);

/* ld.so and Python trust their caches only if the times of the sources agree. */
static gboolean copy_file(int source, const struct stat *status, int to, const char *name)
{
    g_auto(Descriptor) copy = openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = copy < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(copy, source, NULL, G_MAXINT);
    return sent == 0 && fchmod(copy, status->st_mode & KEPT_BITS) == 0 &&
           futimens(copy, (struct timespec[]){status->st_atim, status->st_mtim}) == 0;
}

/* What cannot be read is left out; only a failure to write is one. */
static gboolean copy_entry(int from, int to, const char *name)
{
    struct stat status;
    if (fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return TRUE;
    if (S_ISLNK(status.st_mode)) {
        char target[PATH_MAX] = "";
        return readlinkat(from, name, target, sizeof target - 1) <= 0 ||
               symlinkat(target, to, name) == 0;
    }
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return TRUE;
    /* The mode that counts is that of the file which was opened. */
    g_auto(Descriptor) source = openat(from, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (source < 0 || fstat(source, &status) != 0)
        return TRUE;
    if (S_ISREG(status.st_mode))
        return !(status.st_mode & S_IROTH) || copy_file(source, &status, to, name);
    if (!S_ISDIR(status.st_mode) || (status.st_mode & PUBLIC_FOLDER) != PUBLIC_FOLDER)
        return TRUE;
    g_auto(Descriptor) copy =
        mkdirat(to, name, KEPT_BITS) == 0 ? openat(to, name, O_RDONLY | O_CLOEXEC) : -1;
    return copy >= 0 && copy_folder(source, copy);
}

static gboolean copy_folder(int from, int to)
{
    g_autoptr(DIR) listing = fdopendir(fcntl(from, F_DUPFD_CLOEXEC, 0));
    if (!listing || fchmod(to, KEPT_BITS) != 0)
        return FALSE;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..") &&
            !copy_entry(from, to, entry->d_name))
            return FALSE;
    return TRUE;
}

gboolean public_copy(const char *from, const char *to, GError **error)
{
    g_auto(Descriptor) source = open(from, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_auto(Descriptor) copy = open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (source >= 0 && copy >= 0 && copy_folder(source, copy)) ||
           files_fail(error, "copy", from);
}
