#include "host/snapshot/file.h"

Snapshot *snapshot_open(const char *path, GError **error)
{
    g_autoptr(SnapshotFile) file = snapshot_file_open(path, error);
    if (!file)
        return NULL;
    const SnapshotManifest *manifest = snapshot_file_manifest(file);
    g_autoptr(GBytes) btf = snapshot_file_unpack(file, manifest->btf, "BTF", error);
    g_autoptr(GBytes) symbols =
        btf ? snapshot_file_unpack(file, manifest->symbols, "symbols", error) : NULL;
    if (!symbols)
        return NULL;

    g_autoptr(Snapshot) snapshot = g_new0(Snapshot, 1);
    snapshot->registers = g_array_ref(manifest->registers);
    snapshot_notes_copy(&manifest->notes, &snapshot->notes);
    TargetFacts facts = manifest->facts;
    Memory *memory = snapshot_file_into_memory(g_steal_pointer(&file));
    snapshot->target = target_new(memory, btf, symbols, &facts, error);
    if (snapshot->target)
        return g_steal_pointer(&snapshot);
    g_prefix_error(error, "cannot read the kernel in %s: ", path);
    return NULL;
}

void snapshot_free(Snapshot *snapshot)
{
    g_clear_pointer(&snapshot->target, target_free);
    g_array_unref(snapshot->registers);
    snapshot_notes_clear(&snapshot->notes);
    g_free(snapshot);
}
