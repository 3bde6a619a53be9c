#include "kernels/tools/unpack.h"

#include "host/base/files.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#define BLOCK_BYTES (64 * 1024)
#define MAX_ARCHIVE_BYTES ((gsize)16 << 30)
#define DEB_MAGIC "!<arch>\ndebian-binary"
#define RPM_MAGIC "\xed\xab\xee\xdb"

typedef struct archive Archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_free)

static Archive *new_reader(void)
{
    Archive *archive = archive_read_new();

    archive_read_support_filter_all(archive);
    return archive;
}

static gboolean damaged(Archive *archive, GError **error)
{
    const char *cause = archive_error_string(archive);
    return host_refuse(error, "damaged or cut short (%s)", cause ? cause : "no data");
}

/* Copies the current entry to @fd, and takes its size from @budget_bytes. */
static gboolean copy_entry(Archive *archive, int fd, gsize *budget_bytes, GError **error)
{
    char block[BLOCK_BYTES];
    la_ssize_t count;

    while ((count = archive_read_data(archive, block, sizeof block)) > 0) {
        if ((gsize)count > *budget_bytes)
            return host_refuse(error, "unpacks to more than any kernel does");
        *budget_bytes -= count;
        for (ssize_t done = 0, written; done < count; done += written)
            if ((written = write(fd, block + done, count - done)) < 0)
                return files_fail(error, "write", "the unpacked data");
    }
    return count == 0 || damaged(archive, error);
}

GBytes *unpack_stream(const void *data, gsize size, gsize limit_bytes, GError **error)
{
    g_autoptr(Archive) archive = new_reader();
    struct archive_entry *entry;

    archive_read_support_format_raw(archive);
    if (size == 0 || archive_read_open_memory(archive, data, size) < ARCHIVE_WARN ||
        archive_read_next_header(archive, &entry) != ARCHIVE_OK) {
        damaged(archive, error);
        return NULL;
    }

    int fd = memfd_create("unpacked", MFD_CLOEXEC);
    if (fd < 0) {
        files_fail(error, "create", "a memory file");
        return NULL;
    }
    GBytes *bytes = copy_entry(archive, fd, &limit_bytes, error) ? files_map_fd(fd, error) : NULL;
    close(fd);
    return bytes;
}

static gboolean begins_with(const char *path, const char *magic)
{
    char start[32] = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    gboolean found = fd >= 0 && read(fd, start, sizeof start - 1) > 0;

    if (fd >= 0)
        close(fd);
    return found && g_str_has_prefix(start, magic);
}

gboolean unpack_is_package(const char *path)
{
    return begins_with(path, DEB_MAGIC) || begins_with(path, RPM_MAGIC);
}

/* @name below @folder, or NULL if it would lead out of it. */
static char *confine(const char *folder, const char *name, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name ? name : "..", "/", -1);

    if (!g_strv_contains((const char *const *)parts, ".."))
        return g_build_filename(folder, name, NULL);
    (void)host_refuse(error, "holds a path that leads outside it: %s", name ? name : "?");
    return NULL;
}

static gboolean save_entry(Archive *archive, const char *path, gsize *budget_bytes, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    if (!files_make_folder(parent, 0755, error))
        return FALSE;

    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (fd < 0)
        return files_fail(error, "create", path);
    gboolean copied = copy_entry(archive, fd, budget_bytes, error);
    close(fd);
    return copied;
}

/* Whether there is another entry. At the end, @status tells a clean one from damage. */
static gboolean next_entry(Archive *archive, struct archive_entry **entry, int *status)
{
    *status = archive_read_next_header(archive, entry);
    return *status == ARCHIVE_OK || *status == ARCHIVE_WARN;
}

static gboolean save_wanted(Archive *archive, UnpackFilter wanted, const char *folder,
                            GError **error)
{
    gsize budget_bytes = MAX_ARCHIVE_BYTES;
    struct archive_entry *entry;
    int status;

    while (next_entry(archive, &entry, &status)) {
        g_autofree char *path = confine(folder, archive_entry_pathname(entry), error);
        if (!path)
            return FALSE;
        if (archive_entry_filetype(entry) == AE_IFREG && archive_entry_size(entry) > 0 &&
            wanted(strrchr(path, '/') + 1) && !save_entry(archive, path, &budget_bytes, error))
            return FALSE;
    }
    return status == ARCHIVE_EOF || damaged(archive, error);
}

static la_ssize_t read_member(G_GNUC_UNUSED Archive *inner, void *outer, const void **block)
{
    size_t size;
    la_int64_t offset;
    int status = archive_read_data_block(outer, block, &size, &offset);

    if (status == ARCHIVE_EOF)
        return 0;
    return status == ARCHIVE_OK ? (la_ssize_t)size : -1;
}

/* A .deb is an ar archive, in which the files are a tarball named data.tar. */
static gboolean save_from_deb(Archive *deb, UnpackFilter wanted, const char *folder, GError **error)
{
    struct archive_entry *entry;
    int status;

    while (next_entry(deb, &entry, &status)) {
        const char *name = archive_entry_pathname(entry);
        if (!name || !g_str_has_prefix(name, "data.tar"))
            continue;

        g_autoptr(Archive) data = new_reader();
        archive_read_support_format_tar(data);
        if (archive_read_open(data, deb, NULL, read_member, NULL) < ARCHIVE_WARN)
            return damaged(data, error);
        return save_wanted(data, wanted, folder, error);
    }
    return damaged(deb, error);
}

gboolean unpack_package(const char *path, UnpackFilter wanted, const char *folder, GError **error)
{
    g_autoptr(Archive) archive = new_reader();
    gboolean done;

    archive_read_support_format_ar(archive);
    archive_read_support_format_cpio(archive);
    if (archive_read_open_filename(archive, path, BLOCK_BYTES) < ARCHIVE_WARN)
        done = damaged(archive, error);
    else
        done = (begins_with(path, DEB_MAGIC) ? save_from_deb : save_wanted)(archive, wanted, folder,
                                                                            error);
    if (!done)
        g_prefix_error(error, "%s: ", path);
    return done;
}

static gboolean extract_entry(Archive *archive, struct archive_entry *entry, Archive *disk,
                              const char *folder, GError **error)
{
    g_autofree char *path = confine(folder, archive_entry_pathname(entry), error);
    if (!path)
        return FALSE;
    archive_entry_copy_pathname(entry, path);

    if (archive_entry_hardlink(entry)) {
        g_autofree char *target = confine(folder, archive_entry_hardlink(entry), error);
        if (!target)
            return FALSE;
        archive_entry_copy_hardlink(entry, target);
    }
    if (archive_read_extract2(archive, entry, disk) == ARCHIVE_OK)
        return TRUE;
    errno = archive_errno(archive);
    if (errno == ENOSPC || errno == EDQUOT)
        return files_fail(error, "write", path);
    return damaged(archive, error);
}

static gboolean extract_all(Archive *archive, const char *folder, GError **error)
{
    g_autoptr(Archive) disk = archive_write_disk_new();
    gsize budget_bytes = MAX_ARCHIVE_BYTES;
    struct archive_entry *entry;
    int status;

    archive_write_disk_set_options(disk, ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_SECURE_SYMLINKS);
    while (next_entry(archive, &entry, &status)) {
        if ((gsize)archive_entry_size(entry) > budget_bytes)
            return host_refuse(error, "unpacks to more than any kernel's source does");
        budget_bytes -= archive_entry_size(entry);
        if (!extract_entry(archive, entry, disk, folder, error))
            return FALSE;
    }
    return status == ARCHIVE_EOF || damaged(archive, error);
}

gboolean unpack_tarball(const char *path, const char *folder, GError **error)
{
    g_autoptr(Archive) archive = new_reader();
    /* libarchive writes through no link, not even one on the way to @folder. */
    g_autofree char *real_folder = realpath(folder, NULL);

    if (!real_folder)
        return files_fail(error, "find", folder);
    archive_read_support_format_tar(archive);
    if (archive_read_open_filename(archive, path, BLOCK_BYTES) < ARCHIVE_WARN)
        return host_refuse(error, "%s is not a tarball: %s", path, archive_error_string(archive));
    if (extract_all(archive, real_folder, error))
        return TRUE;
    g_prefix_error(error, "%s: ", path);
    return FALSE;
}
