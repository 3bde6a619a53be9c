#include "host/snapshot/format.h"

#include "host/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#define COMPRESSION_LEVEL 1

/* Memory is fetched this much at a time, because the peek reader pays by the call. */
#define BATCH_BYTES (32 * SNAPSHOT_CHUNK_BYTES)

typedef struct {
    const char *path;
    char *temporary_path;
    FILE *stream;
    guint64 offset;
    ZSTD_CCtx *zstd;
    GByteArray *frame;
} SnapshotWriter;

static void writer_clear(SnapshotWriter *writer)
{
    if (writer->stream)
        fclose(writer->stream);
    if (writer->temporary_path)
        g_unlink(writer->temporary_path);
    g_free(writer->temporary_path);
    ZSTD_freeCCtx(writer->zstd);
    g_clear_pointer(&writer->frame, g_byte_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SnapshotWriter, writer_clear)

static gboolean writer_fail(const SnapshotWriter *writer, const char *cause, GError **error)
{
    return host_fail(error, HOST_ERROR_FAILED, "cannot write %s: %s", writer->path, cause);
}

static gboolean writer_open(SnapshotWriter *writer, GError **error)
{
    GStatBuf status;
    gboolean exists = g_lstat(writer->path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return writer_fail(writer, "it exists, and is not a regular file", error);
    g_autoptr(GBytes) old = exists ? files_map(writer->path, NULL) : NULL;
    const void *header = old ? g_bytes_get_region(old, 1, 0, sizeof(SnapshotHeader)) : NULL;
    if (exists && (!header || memcmp(header, SNAPSHOT_MAGIC, strlen(SNAPSHOT_MAGIC)) != 0))
        return writer_fail(writer, "it exists, and is not a snapshot", error);
    if (!*writer->path)
        return host_fail(error, HOST_ERROR_FAILED, "a snapshot needs a file's name");
    g_autofree char *temporary_path = g_strconcat(writer->path, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary_path, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return writer_fail(writer, g_strerror(errno), error);
    writer->temporary_path = g_steal_pointer(&temporary_path);
    writer->stream = fdopen(fd, "wb");
    writer->offset = sizeof(SnapshotHeader);
    if (!writer->stream || fseeko(writer->stream, (off_t)writer->offset, SEEK_SET) != 0)
        return writer_fail(writer, g_strerror(errno), error);
    writer->frame = g_byte_array_new();
    writer->zstd = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
    return TRUE;
}

static gboolean write_frame(SnapshotWriter *writer, const void *bytes, size_t size, Extent *extent,
                            GError **error)
{
    GByteArray *frame = g_byte_array_set_size(writer->frame, ZSTD_compressBound(size));
    size_t packed = ZSTD_compress2(writer->zstd, frame->data, frame->len, bytes, size);
    if (ZSTD_isError(packed))
        return writer_fail(writer, ZSTD_getErrorName(packed), error);
    if (fwrite(frame->data, 1, packed, writer->stream) != packed)
        return writer_fail(writer, g_strerror(errno), error);
    *extent = (Extent){.offset = writer->offset, .size = packed};
    writer->offset += packed;
    return TRUE;
}

static gboolean write_bytes(SnapshotWriter *writer, GBytes *bytes, Extent *extent, GError **error)
{
    return write_frame(writer, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), extent,
                       error);
}

/* Reads around the pages that the guest never touched, and fills those with zeros. */
static gboolean read_touched(const Target *target, PhysAddr start, guint8 *out, guint64 size,
                             GError **error)
{
    Memory *memory = target->memory;
    guint64 page = target->paging.page_size;
    guint64 from = 0;
    for (guint64 at = 0; at < size; at += page) {
        guint64 length = MIN(page, size - at);
        if (!memory_is_blank(memory, phys(start.value + at), length))
            continue;
        if (at > from &&
            !memory_read(memory, phys(start.value + from), out + from, at - from, error))
            return FALSE;
        memset(out + at, 0, length);
        from = at + length;
    }
    return from == size ||
           memory_read(memory, phys(start.value + from), out + from, size - from, error);
}

static gboolean is_zeros(const guint8 *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static gboolean write_range(SnapshotWriter *writer, const Target *target, const MemoryRange *range,
                            GArray *chunks, GError **error)
{
    g_autofree guint8 *batch = g_malloc(BATCH_BYTES);
    for (guint64 done = 0; done < range->size_bytes; done += BATCH_BYTES) {
        PhysAddr start = phys(range->start.value + done);
        guint64 size = MIN(BATCH_BYTES, range->size_bytes - done);
        gboolean blank = memory_is_blank(target->memory, start, size);
        if (!blank && !read_touched(target, start, batch, size, error))
            return FALSE;
        for (guint64 at = 0; at < size; at += SNAPSHOT_CHUNK_BYTES) {
            guint64 length = MIN(SNAPSHOT_CHUNK_BYTES, size - at);
            Extent extent = {0};
            if (!blank && !is_zeros(batch + at, length) &&
                !write_frame(writer, batch + at, length, &extent, error))
                return FALSE;
            g_array_append_val(chunks, extent);
        }
    }
    return TRUE;
}

static gboolean writer_commit(SnapshotWriter *writer, const SnapshotManifest *manifest,
                              GError **error)
{
    SnapshotHeader header = {.version = SNAPSHOT_VERSION};
    memcpy(header.magic, SNAPSHOT_MAGIC, sizeof header.magic);
    g_autoptr(GBytes) encoded = snapshot_manifest_encode(manifest);
    if (!write_bytes(writer, encoded, &header.manifest, error))
        return FALSE;
    if (fseeko(writer->stream, 0, SEEK_SET) != 0 ||
        fwrite(&header, sizeof header, 1, writer->stream) != 1 || fflush(writer->stream) != 0 ||
        fsync(fileno(writer->stream)) != 0 || fclose(g_steal_pointer(&writer->stream)) != 0 ||
        g_rename(writer->temporary_path, writer->path) != 0)
        return writer_fail(writer, g_strerror(errno), error);
    g_clear_pointer(&writer->temporary_path, g_free);
    return TRUE;
}

gboolean snapshot_write(const char *path, Target *target, const GArray *registers,
                        const SnapshotNotes *notes, GError **error)
{
    g_auto(SnapshotWriter) writer = {.path = path};
    g_auto(SnapshotManifest) manifest = {0};
    snapshot_manifest_init(&manifest);
    if (registers)
        g_array_append_vals(manifest.registers, registers->data, registers->len);
    if (notes)
        snapshot_notes_copy(notes, &manifest.notes);

    guint count;
    const MemoryRange *ranges = memory_ranges(target->memory, &count);
    g_array_append_vals(manifest.ranges, ranges, count);
    manifest.facts = target->facts;

    if (!writer_open(&writer, error))
        return FALSE;
    for (guint i = 0; i < count; i++)
        if (!write_range(&writer, target, &ranges[i], manifest.chunks, error))
            return FALSE;
    return write_bytes(&writer, types_bytes(target->types), &manifest.btf, error) &&
           write_bytes(&writer, symbols_bytes(target->symbols), &manifest.symbols, error) &&
           writer_commit(&writer, &manifest, error);
}
