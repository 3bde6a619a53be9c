/* Reads the parts of a snapshot file, whatever they hold. The file is untrusted. */
#pragma once

#include "host/snapshot/format.h"

typedef struct SnapshotFile SnapshotFile;

/* Checks the header and the manifest, and reads nothing else. */
SnapshotFile *snapshot_file_open(const char *path, GError **error);
void snapshot_file_free(SnapshotFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotFile, snapshot_file_free)

const SnapshotManifest *snapshot_file_manifest(const SnapshotFile *file);

/* The content of the frame at @extent. An error calls it @part. Several threads may call this at
 * once. */
GBytes *snapshot_file_unpack(const SnapshotFile *file, Extent extent, const char *part,
                             GError **error);

/* The guest's RAM. Takes @file, which then lasts as long as the result. */
Memory *snapshot_file_into_memory(SnapshotFile *file);
