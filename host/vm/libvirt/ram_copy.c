#include "host/vm/libvirt/ram_copy.h"

#include "host/base/files.h"
#include "host/vm/libvirt/ram.h"
#include "host/vm/qemu/module/stale.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define RAM_NAME "the VM's memory"

typedef struct {
    int fd;
    guint8 *bytes;
    off_t size;
    ino_t inode;
} RamFile;

struct WritableRam {
    GArray *descriptors;
    GArray *files;      /* RamFile */
    GArray *stale_list; /* the descriptor of the module's, if it has one */
    GArray *changes;    /* StaleRange, not yet in that list */
};

typedef struct {
    guint file;
    off_t start, end;
} RamExtent;

struct RamCopy {
    GArray *extents; /* in order */
    guint8 *bytes;   /* theirs, one after another */
    size_t size;
};

WritableRam *writable_ram_new(pid_t qemu, GError **error)
{
    GArray *descriptors = ram_open_files(qemu, O_RDWR, error);
    if (!descriptors)
        return NULL;
    WritableRam *ram = g_new(WritableRam, 1);
    *ram = (WritableRam){.descriptors = descriptors,
                         .files = g_array_new(FALSE, FALSE, sizeof(RamFile)),
                         .stale_list = ram_open_memfds(qemu, STALE_LIST_NAME, O_WRONLY | O_APPEND),
                         .changes = g_array_new(FALSE, FALSE, sizeof(StaleRange))};
    for (guint i = 0; i < descriptors->len; i++) {
        RamFile file = {.fd = g_array_index(descriptors, int, i)};
        struct stat status = {0};
        fstat(file.fd, &status);
        file.size = status.st_size;
        file.inode = status.st_ino;
        file.bytes = mmap(NULL, file.size, PROT_READ | PROT_WRITE, MAP_SHARED, file.fd, 0);
        if (file.bytes == MAP_FAILED) {
            files_fail(error, "map", RAM_NAME);
            writable_ram_free(ram);
            return NULL;
        }
        g_array_append_val(ram->files, file);
    }
    return ram;
}

void writable_ram_free(WritableRam *ram)
{
    for (guint i = 0; i < ram->files->len; i++) {
        const RamFile *file = &g_array_index(ram->files, RamFile, i);
        munmap(file->bytes, file->size);
    }
    g_array_unref(ram->files);
    g_array_unref(ram->descriptors);
    g_array_unref(ram->stale_list);
    g_array_unref(ram->changes);
    g_free(ram);
}

gboolean writable_ram_tells_qemu(const WritableRam *ram)
{
    return ram->stale_list->len == 1;
}

static void note_change(WritableRam *ram, const RamFile *file, off_t start, off_t end)
{
    GArray *changes = ram->changes;
    StaleRange *last = changes->len ? &g_array_index(changes, StaleRange, changes->len - 1) : NULL;
    StaleRange range = {.inode = file->inode, .offset = start, .size = end - start};
    if (last && last->inode == range.inode && last->offset + last->size == range.offset)
        last->size += range.size;
    else
        g_array_append_val(changes, range);
}

static gboolean tell_changes(WritableRam *ram, GError **error)
{
    ssize_t size = (ssize_t)(ram->changes->len * sizeof(StaleRange));
    gboolean told = !writable_ram_tells_qemu(ram) ||
                    write(g_array_index(ram->stale_list, int, 0), ram->changes->data, size) == size;
    g_array_set_size(ram->changes, 0);
    return told || files_fail(error, "list the changes to", RAM_NAME);
}

static gboolean find_extents(RamCopy *copy, const WritableRam *ram)
{
    for (guint i = 0; i < ram->files->len; i++) {
        int fd = g_array_index(ram->files, RamFile, i).fd;
        for (RamExtent extent = {.file = i};
             (extent.start = lseek(fd, extent.end, SEEK_DATA)) >= 0;) {
            extent.end = lseek(fd, extent.start, SEEK_HOLE);
            g_array_append_val(copy->extents, extent);
            copy->size += extent.end - extent.start;
        }
        if (errno != ENXIO)
            return FALSE;
    }
    return TRUE;
}

RamCopy *ram_copy_new(const WritableRam *ram, GError **error)
{
    RamCopy *copy = g_new(RamCopy, 1);
    *copy = (RamCopy){.extents = g_array_new(FALSE, FALSE, sizeof(RamExtent)), .bytes = MAP_FAILED};
    if (find_extents(copy, ram))
        copy->bytes =
            mmap(NULL, copy->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy->bytes == MAP_FAILED) {
        files_fail(error, "copy", RAM_NAME);
        ram_copy_free(copy);
        return NULL;
    }
    madvise(copy->bytes, copy->size, MADV_HUGEPAGE);
    /* libvirt forks often, and would copy its page tables each time. */
    madvise(copy->bytes, copy->size, MADV_DONTFORK);

    guint8 *at = copy->bytes;
    for (guint i = 0; i < copy->extents->len; i++) {
        const RamExtent *extent = &g_array_index(copy->extents, RamExtent, i);
        at = mempcpy(at, g_array_index(ram->files, RamFile, extent->file).bytes + extent->start,
                     extent->end - extent->start);
    }
    return copy;
}

void ram_copy_free(RamCopy *copy)
{
    if (copy->bytes != MAP_FAILED)
        munmap(copy->bytes, copy->size);
    g_array_unref(copy->extents);
    g_free(copy);
}

/* Holes are left out, since QEMU would search each of their pages for code. */
static gboolean punch(WritableRam *ram, const RamFile *file, off_t start, off_t end)
{
    while (start < end) {
        off_t data = lseek(file->fd, start, SEEK_DATA);
        if (data < 0 || data >= end)
            return data >= 0 || errno == ENXIO;
        start = lseek(file->fd, data, SEEK_HOLE);
        start = MIN(start, end);
        if (start <= data || fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, data,
                                       start - data) != 0)
            return FALSE;
        note_change(ram, file, data, start);
    }
    return TRUE;
}

gboolean ram_copy_trim(const RamCopy *copy, WritableRam *ram, GError **error)
{
    const RamExtent *extent = (const RamExtent *)copy->extents->data;
    const RamExtent *last = extent + copy->extents->len;
    gboolean trimmed = TRUE;
    for (guint i = 0; i < ram->files->len; i++) {
        const RamFile *file = &g_array_index(ram->files, RamFile, i);
        off_t gap = 0;
        for (; extent < last && extent->file == i; gap = extent++->end)
            trimmed = trimmed && punch(ram, file, gap, extent->start);
        trimmed = trimmed && punch(ram, file, gap, file->size);
    }
    return trimmed ? tell_changes(ram, error) : files_fail(error, "free", RAM_NAME);
}

gboolean ram_copy_restore(const RamCopy *copy, WritableRam *ram, GError **error)
{
    if (!ram_copy_trim(copy, ram, error))
        return FALSE;
    const guint8 *at = copy->bytes;
    for (guint i = 0; i < copy->extents->len; i++) {
        const RamExtent *extent = &g_array_index(copy->extents, RamExtent, i);
        const RamFile *file = &g_array_index(ram->files, RamFile, extent->file);
        for (off_t page = extent->start; page < extent->end; page += PAGE_BYTES, at += PAGE_BYTES) {
            if (memcmp(file->bytes + page, at, PAGE_BYTES) == 0)
                continue;
            memcpy(file->bytes + page, at, PAGE_BYTES);
            note_change(ram, file, page, page + PAGE_BYTES);
        }
    }
    return tell_changes(ram, error);
}
