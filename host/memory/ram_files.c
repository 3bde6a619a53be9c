#include "host/memory/ram_files.h"

#include "host/base/files.h"

#include <fcntl.h>
#include <unistd.h>

#define PAGE_BYTES 4096

void ram_files_free(RamFiles *ram)
{
    g_array_unref(ram->files);
    g_array_unref(ram->ranges);
    g_free(ram->sources);
    g_free(ram);
}

static gboolean write_sparse(int fd, guint64 offset, const guint8 *bytes, size_t size)
{
    if (fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size) != 0)
        return FALSE;
    for (size_t start = 0, end = 0; start < size; start = end += PAGE_BYTES) {
        while (end < size && !bytes_are_zero(bytes + end, MIN(PAGE_BYTES, size - end)))
            end = MIN(end + PAGE_BYTES, size);
        if (end > start && pwrite(fd, bytes + start, end - start, (off_t)(offset + start)) !=
                               (ssize_t)(end - start))
            return FALSE;
    }
    return TRUE;
}

gboolean ram_files_write(const RamFiles *ram, PhysAddr addr, const void *bytes, size_t size,
                         GError **error)
{
    size_t done = 0;
    for (guint i = 0; i < ram->ranges->len && done < size; i++) {
        const MemoryRange *range = &g_array_index(ram->ranges, MemoryRange, i);
        guint64 offset = addr.value + done - range->start.value;
        if (offset >= range->size_bytes)
            continue;
        size_t part = MIN(size - done, range->size_bytes - offset);
        if (!write_sparse(ram->sources[i].fd, ram->sources[i].offset + offset,
                          (const guint8 *)bytes + done, part))
            return files_fail(error, "write to", "the VM's memory");
        done += part;
    }
    return done == size ||
           host_fail(error, HOST_ERROR_FAULT, "there is no RAM at " ADDR_FORMAT, addr.value + done);
}

Memory *ram_files_map(const RamFiles *ram, GError **error)
{
    return map_memory_new((MemoryRange *)ram->ranges->data, ram->sources, ram->ranges->len, error);
}
