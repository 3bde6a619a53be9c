#include "host/snapshot/format.h"

#include "host/snapshot/dump.h"

#include <errno.h>
#include <string.h>
#include <zstd.h>

#define COMPRESSION_LEVEL 1

G_STATIC_ASSERT(DUMP_BATCH_BYTES % SNAPSHOT_CHUNK_BYTES == 0);

typedef struct {
    const char *path;
    AtomicFile *file;
    guint64 offset;
    ZSTD_CCtx *zstd;
    GByteArray *frame;
} SnapshotWriter;

static void writer_clear(SnapshotWriter *writer)
{
    g_clear_pointer(&writer->file, atomic_file_free);
    ZSTD_freeCCtx(writer->zstd);
    g_clear_pointer(&writer->frame, g_byte_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SnapshotWriter, writer_clear)

static gboolean writer_fail(const SnapshotWriter *writer, const char *cause, GError **error)
{
    return host_fail(error, HOST_ERROR_FAILED, "cannot write %s: %s", writer->path, cause);
}

static gboolean is_snapshot(GBytes *content)
{
    const void *header = g_bytes_get_region(content, 1, 0, sizeof(SnapshotHeader));
    return header && memcmp(header, SNAPSHOT_MAGIC, strlen(SNAPSHOT_MAGIC)) == 0;
}

static gboolean writer_open(SnapshotWriter *writer, GError **error)
{
    writer->file = dump_file_new(writer->path, "snapshot", is_snapshot, error);
    if (!writer->file)
        return FALSE;
    writer->offset = sizeof(SnapshotHeader);
    if (fseeko(writer->file->stream, (off_t)writer->offset, SEEK_SET) != 0)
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
    if (fwrite(frame->data, 1, packed, writer->file->stream) != packed)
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

static gboolean write_range(SnapshotWriter *writer, const Target *target, const MemoryRange *range,
                            GArray *chunks, GError **error)
{
    g_autofree guint8 *batch = g_malloc(DUMP_BATCH_BYTES);
    for (guint64 done = 0; done < range->size_bytes; done += DUMP_BATCH_BYTES) {
        PhysAddr start = phys(range->start.value + done);
        guint64 size = MIN(DUMP_BATCH_BYTES, range->size_bytes - done);
        gboolean blank = memory_is_blank(target->memory, start, size);
        if (!blank && !dump_read(target, start, batch, size, error))
            return FALSE;
        for (guint64 at = 0; at < size; at += SNAPSHOT_CHUNK_BYTES) {
            guint64 length = MIN(SNAPSHOT_CHUNK_BYTES, size - at);
            Extent extent = {0};
            if (!blank && !bytes_are_zero(batch + at, length) &&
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
    if (fseeko(writer->file->stream, 0, SEEK_SET) != 0 ||
        fwrite(&header, sizeof header, 1, writer->file->stream) != 1)
        return writer_fail(writer, g_strerror(errno), error);
    return atomic_file_commit(writer->file, error);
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
