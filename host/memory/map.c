#include "host/memory/map.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    guint8 *bytes;
    guint64 size;
    MapSource source;
} MappedRange;

static gboolean map_read(void *state, guint range, guint64 offset, void *out, size_t size,
                         G_GNUC_UNUSED GError **error)
{
    memcpy(out, g_array_index((GArray *)state, MappedRange, range).bytes + offset, size);
    return TRUE;
}

static gboolean map_is_blank(void *state, guint range, guint64 offset, guint64 size)
{
    const MapSource *source = &g_array_index((GArray *)state, MappedRange, range).source;
    off_t data = lseek(source->fd, source->offset + offset, SEEK_DATA);
    return data < 0 ? errno == ENXIO : (guint64)data >= source->offset + offset + size;
}

static const guint8 *map_mapping(void *state, guint range)
{
    return g_array_index((GArray *)state, MappedRange, range).bytes;
}

static void unmap(void *element)
{
    MappedRange *mapping = element;
    munmap(mapping->bytes, mapping->size);
    close(mapping->source.fd);
}

static const MemoryBackend backend = {.name = "map",
                                      .read = map_read,
                                      .is_blank = map_is_blank,
                                      .mapping = map_mapping,
                                      .free = (GDestroyNotify)g_array_unref};

Memory *map_memory_new(const MemoryRange *ranges, const MapSource *sources, guint count,
                       GError **error)
{
    g_autoptr(GArray) mappings = g_array_new(FALSE, FALSE, sizeof(MappedRange));
    g_array_set_clear_func(mappings, unmap);
    for (guint i = 0; i < count; i++) {
        const MapSource *source = &sources[i];
        guint64 size = ranges[i].size_bytes;
        /* A read past the file's end would be a SIGBUS. */
        struct stat status;
        if (fstat(source->fd, &status) != 0 || (guint64)status.st_size < source->offset + size)
            return host_fail_null(error, HOST_ERROR_FAILED,
                                  "the RAM file is shorter than the guest's RAM");

        void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, source->fd, source->offset);
        if (bytes == MAP_FAILED)
            return host_fail_null(error, HOST_ERROR_FAILED, "cannot map the guest's RAM: %s",
                                  g_strerror(errno));
        madvise(bytes, size, MADV_DONTDUMP);
        MappedRange mapping = {
            .bytes = bytes,
            .size = size,
            .source = {.fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0), .offset = source->offset}};
        g_array_append_val(mappings, mapping);
    }
    return memory_new(&backend, g_steal_pointer(&mappings), ranges, count);
}
