/* The layout of a snapshot file, which docs/postmortem.md describes. */
#pragma once

#include "host/snapshot/snapshot.h"

#define SNAPSHOT_MAGIC "coldsnap"
#define SNAPSHOT_VERSION 1
#define SNAPSHOT_CHUNK_BYTES ((guint64)128 * 1024)

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* Where a zstd frame lies in the file. A chunk of zeros has size 0. */
typedef struct {
    guint64 offset, size;
} Extent;

typedef struct {
    char magic[8];
    guint64 version;
    Extent manifest; /* the last thing in the file */
} SnapshotHeader;

typedef struct {
    TargetFacts facts;
    Extent btf, symbols;
    GArray *ranges;    /* MemoryRange */
    GArray *chunks;    /* Extent, range by range */
    GArray *registers; /* CpuRegisters */
    SnapshotNotes notes;
} SnapshotManifest;

/* Makes the arrays, empty. */
void snapshot_manifest_init(SnapshotManifest *manifest);
void snapshot_manifest_clear(SnapshotManifest *manifest);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SnapshotManifest, snapshot_manifest_clear)

GBytes *snapshot_manifest_encode(const SnapshotManifest *manifest);

/* Fills a manifest fresh from snapshot_manifest_init(). FALSE if @bytes do not make a sound one. */
G_GNUC_WARN_UNUSED_RESULT
gboolean snapshot_manifest_decode(GBytes *bytes, SnapshotManifest *manifest);

static inline guint64 snapshot_chunk_count(const MemoryRange *range)
{
    return range->size_bytes / SNAPSHOT_CHUNK_BYTES +
           (range->size_bytes % SNAPSHOT_CHUNK_BYTES > 0);
}
