/* Files that grow. The record announces each write before it is made, and has the new digest
 * afterwards. So whenever coldread dies, what it wrote can be told from what was added later. */
#include "host/base/files.h"
#include "runner/base/descriptor.h"
#include "runner/base/error.h"
#include "runner/base/inventory/private.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Inventory *inventory;
    InventoryEntry *entry;
    int fd;
    guint64 whole_bytes; /* up to the end of the last whole line */
    int failure;         /* the errno of the write that failed, or 0 */
} Stream;

static void set_contents(InventoryEntry *entry, guint64 size_bytes)
{
    entry->contents = (Contents){.size_bytes = size_bytes, .digest = digest_text(entry->running)};
}

/* Sets errno. */
static gboolean extend(Inventory *inventory, InventoryEntry *entry, int fd, const char *bytes,
                       size_t size)
{
    entry->contents.pending_bytes = size;
    if (!record_update(inventory, entry))
        return FALSE;
    for (ssize_t done = 0, more; (size_t)done < size; done += more)
        if ((more = write(fd, bytes + done, size - done)) < 0)
            return FALSE;
    digest_add(entry->running, bytes, size);
    set_contents(entry, entry->contents.size_bytes + size);
    return record_update(inventory, entry);
}

/* Half a line would spoil the file for its readers. */
static void cut_to_whole_lines(Stream *stream)
{
    InventoryEntry *entry = stream->entry;
    g_autofree char *path = g_build_filename(stream->inventory->folder, entry->name, NULL);
    XXH3_128bits_reset(entry->running);
    if (!digest_add_file(entry->running, path, stream->whole_bytes) ||
        ftruncate(stream->fd, (off_t)stream->whole_bytes) != 0)
        return;
    set_contents(entry, stream->whole_bytes);
    record_update(stream->inventory, entry);
}

static ssize_t stream_write(void *cookie, const char *bytes, size_t size)
{
    Stream *stream = cookie;
    guint64 start = stream->entry->contents.size_bytes;
    if (!stream->failure && !extend(stream->inventory, stream->entry, stream->fd, bytes, size)) {
        stream->failure = errno;
        cut_to_whole_lines(stream);
    }
    if (stream->failure) {
        errno = stream->failure;
        return 0;
    }
    const char *newline = memrchr(bytes, '\n', size);
    if (newline)
        stream->whole_bytes = start + (newline + 1 - bytes);
    return (ssize_t)size;
}

static int stream_close(void *cookie)
{
    g_autofree Stream *stream = cookie;
    return close(stream->fd);
}

FILE *inventory_create(Inventory *inventory, const char *name, GError **error)
{
    if (!inventory_make_way(inventory, name, error) || !inventory_delete(inventory, name, error))
        return NULL;
    g_autofree char *path = g_build_filename(inventory->folder, name, NULL);
    InventoryEntry *entry = record_set(inventory, name, FALSE, (Contents){0});
    entry->running = digest_new();
    set_contents(entry, 0);
    int fd = record_add(inventory, entry)
                 ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
                 : -1;
    if (fd < 0) {
        files_fail(error, "write", path);
        return NULL;
    }
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){.inventory = inventory, .entry = entry, .fd = fd};
    FILE *file = fopencookie(stream, "w",
                             (cookie_io_functions_t){.write = stream_write, .close = stream_close});
    if (!file)
        g_error("out of memory");
    return file;
}

gboolean inventory_append(Inventory *inventory, const char *name, const void *bytes, size_t size,
                          GError **error)
{
    InventoryEntry *entry = g_hash_table_lookup(inventory->entries, name);
    g_autofree char *path = g_build_filename(inventory->folder, name, NULL);
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (guint64)status.st_size != entry->contents.size_bytes)
        return runner_fail(error, RUNNER_ERROR_BROKEN,
                           "cannot write %s: it was changed while the run was writing it", path);
    g_auto(Descriptor) fd = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    return (fd >= 0 && extend(inventory, entry, fd, bytes, size)) ||
           files_fail(error, "write", path);
}
