#include "host/snapshot/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

/* No manifest, BTF or symbol table comes near this. */
#define PART_MAX_BYTES ((guint64)256 * 1024 * 1024)
#define CACHE_SLOTS 251

typedef struct {
    guint64 chunk;
    GBytes *bytes;
} CachedChunk;

struct SnapshotFile {
    char *path;
    int fd;
    guint64 size_bytes;
    SnapshotManifest manifest;
    guint64 *first_chunks; /* of each range */
    CachedChunk cache[CACHE_SLOTS];
};

void snapshot_file_free(SnapshotFile *file)
{
    for (guint i = 0; i < CACHE_SLOTS; i++)
        g_bytes_unref(file->cache[i].bytes);
    if (file->fd >= 0)
        close(file->fd);
    snapshot_manifest_clear(&file->manifest);
    g_free(file->first_chunks);
    g_free(file->path);
    g_free(file);
}

static void *damaged(const SnapshotFile *file, const char *part, const char *cause, GError **error)
{
    g_set_error(error, HOST_ERROR, HOST_ERROR_CORRUPT, "%s is damaged: its %s: %s", file->path,
                part, cause);
    return NULL;
}

static GBytes *unpack(const SnapshotFile *file, Extent extent, guint64 max_bytes, const char *part,
                      GError **error)
{
    if (extent.offset > file->size_bytes || extent.size > file->size_bytes - extent.offset ||
        extent.size > ZSTD_compressBound(max_bytes))
        return damaged(file, part, "it lies outside the file", error);
    g_autofree void *frame = g_malloc(extent.size);
    ssize_t got = pread(file->fd, frame, extent.size, (off_t)extent.offset);
    if (got != (ssize_t)extent.size)
        return damaged(file, part, got < 0 ? g_strerror(errno) : "the file has shrunk", error);
    guint64 size = ZSTD_getFrameContentSize(frame, extent.size);
    if (size > max_bytes)
        return damaged(file, part, "it is not a zstd frame of a likely size", error);
    g_autofree void *bytes = g_malloc(size);
    size_t made = ZSTD_decompress(bytes, size, frame, extent.size);
    if (ZSTD_isError(made))
        return damaged(file, part, ZSTD_getErrorName(made), error);
    return g_bytes_new_take(g_steal_pointer(&bytes), made);
}

static Extent chunk_extent(const SnapshotFile *file, guint64 chunk)
{
    return g_array_index(file->manifest.chunks, Extent, chunk);
}

static gboolean read_in_chunk(SnapshotFile *file, guint64 chunk, guint64 offset, void *out,
                              size_t size, GError **error)
{
    Extent extent = chunk_extent(file, chunk);
    if (!extent.size) {
        memset(out, 0, size);
        return TRUE;
    }
    CachedChunk *slot = &file->cache[chunk % CACHE_SLOTS];
    if (!slot->bytes || slot->chunk != chunk) {
        g_bytes_unref(slot->bytes);
        *slot = (CachedChunk){.chunk = chunk,
                              .bytes = unpack(file, extent, SNAPSHOT_CHUNK_BYTES, "memory", error)};
        if (!slot->bytes)
            return FALSE;
    }
    const void *bytes = g_bytes_get_region(slot->bytes, 1, offset, size);
    if (!bytes)
        return damaged(file, "memory", "a chunk is too short", error) != NULL;
    memcpy(out, bytes, size);
    return TRUE;
}

static gboolean file_read(void *state, guint range, guint64 offset, void *out, size_t size,
                          GError **error)
{
    SnapshotFile *file = state;
    for (size_t done = 0; done < size;) {
        guint64 chunk = file->first_chunks[range] + (offset + done) / SNAPSHOT_CHUNK_BYTES;
        guint64 within = (offset + done) % SNAPSHOT_CHUNK_BYTES;
        size_t length = MIN(size - done, SNAPSHOT_CHUNK_BYTES - within);
        if (!read_in_chunk(file, chunk, within, (guint8 *)out + done, length, error))
            return FALSE;
        done += length;
    }
    return TRUE;
}

static gboolean file_is_blank(void *state, guint range, guint64 offset, guint64 size)
{
    const SnapshotFile *file = state;
    for (guint64 i = offset / SNAPSHOT_CHUNK_BYTES; i * SNAPSHOT_CHUNK_BYTES < offset + size; i++)
        if (chunk_extent(file, file->first_chunks[range] + i).size)
            return FALSE;
    return TRUE;
}

static const MemoryBackend snapshot_backend = {.name = "snapshot",
                                               .read = file_read,
                                               .is_blank = file_is_blank,
                                               .free = (GDestroyNotify)snapshot_file_free};

static gboolean read_header(SnapshotFile *file, SnapshotHeader *header, GError **error)
{
    struct stat status;
    file->fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        return host_fail(error, HOST_ERROR_FAILED, "cannot open %s: %s", file->path,
                         g_strerror(errno));
    file->size_bytes = status.st_size;
    ssize_t got = S_ISREG(status.st_mode) ? pread(file->fd, header, sizeof *header, 0) : 0;
    if (got < (ssize_t)sizeof header->magic ||
        memcmp(header->magic, SNAPSHOT_MAGIC, sizeof header->magic) != 0)
        return host_fail(error, HOST_ERROR_CORRUPT, "%s is not a coldread snapshot", file->path);
    if (got < (ssize_t)sizeof *header)
        return host_fail(error, HOST_ERROR_CORRUPT, "%s is truncated: it ends inside its header",
                         file->path);
    if (header->version != SNAPSHOT_VERSION)
        return host_fail(error, HOST_ERROR_CORRUPT,
                         "%s is a snapshot of format %" G_GUINT64_FORMAT
                         ", and this coldread reads format %d",
                         file->path, header->version, SNAPSHOT_VERSION);
    guint64 whole_bytes = header->manifest.offset + header->manifest.size;
    if (file->size_bytes < whole_bytes)
        return host_fail(error, HOST_ERROR_CORRUPT,
                         "%s is truncated: it has %" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT
                         " bytes",
                         file->path, file->size_bytes, whole_bytes);
    return TRUE;
}

SnapshotFile *snapshot_file_open(const char *path, GError **error)
{
    g_autoptr(SnapshotFile) file = g_new0(SnapshotFile, 1);
    file->path = g_strdup(path);
    snapshot_manifest_init(&file->manifest);
    SnapshotHeader header;
    if (!read_header(file, &header, error))
        return NULL;
    g_autoptr(GBytes) encoded = snapshot_file_unpack(file, header.manifest, "manifest", error);
    if (!encoded)
        return NULL;
    if (!snapshot_manifest_decode(encoded, &file->manifest))
        return damaged(file, "manifest", "it makes no sense", error);

    const GArray *ranges = file->manifest.ranges;
    file->first_chunks = g_new0(guint64, ranges->len + 1);
    for (guint i = 0; i < ranges->len; i++)
        file->first_chunks[i + 1] =
            file->first_chunks[i] + snapshot_chunk_count(&g_array_index(ranges, MemoryRange, i));
    return g_steal_pointer(&file);
}

const SnapshotManifest *snapshot_file_manifest(const SnapshotFile *file)
{
    return &file->manifest;
}

GBytes *snapshot_file_unpack(const SnapshotFile *file, Extent extent, const char *part,
                             GError **error)
{
    return unpack(file, extent, PART_MAX_BYTES, part, error);
}

Memory *snapshot_file_into_memory(SnapshotFile *file)
{
    const GArray *ranges = file->manifest.ranges;
    return memory_new(&snapshot_backend, file, &g_array_index(ranges, MemoryRange, 0), ranges->len);
}
