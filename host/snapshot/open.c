#include "host/arch/table.h"
#include "host/snapshot/file.h"

typedef struct {
    const SnapshotFile *file;
    GError *error;
} SymbolsJob;

static void *unpack_symbols(void *data)
{
    SymbolsJob *job = data;
    return snapshot_file_unpack(job->file, snapshot_file_manifest(job->file)->symbols, "symbols",
                                &job->error);
}

/* Takes @file. */
static Target *open_target(SnapshotFile *file, GBytes *btf, GBytes *symbol_table, GError **error)
{
    const TargetFacts *facts = &snapshot_file_manifest(file)->facts;
    g_autoptr(Memory) memory = snapshot_file_into_memory(file);
    g_autoptr(Symbols) symbols = symbols_new(symbol_table, facts->text, error);
    const Arch *arch = symbols ? arch_of_symbols(symbols) : NULL;
    if (symbols && !arch) {
        g_autofree char *names = arch_names();
        g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING, "it is not an %s kernel", names);
    }
    return arch ? target_new(arch, g_steal_pointer(&memory), btf, symbols, facts, error) : NULL;
}

Snapshot *snapshot_open(const char *path, GError **error)
{
    g_autoptr(SnapshotFile) file = snapshot_file_open(path, error);
    if (!file)
        return NULL;
    const SnapshotManifest *manifest = snapshot_file_manifest(file);
    /* These two take most of the time that opening does, and about as long as each other. */
    SymbolsJob job = {.file = file};
    GThread *thread = g_thread_new("snapshot-symbols", unpack_symbols, &job);
    g_autoptr(GBytes) btf = snapshot_file_unpack(file, manifest->btf, "BTF", error);
    g_autoptr(GBytes) symbols = g_thread_join(thread);
    if (!symbols)
        g_propagate_error(btf ? error : NULL, job.error);
    if (!btf || !symbols)
        return NULL;

    g_autoptr(Snapshot) snapshot = g_new0(Snapshot, 1);
    snapshot->registers = g_array_ref(manifest->registers);
    snapshot_notes_copy(&manifest->notes, &snapshot->notes);
    snapshot->target = open_target(g_steal_pointer(&file), btf, symbols, error);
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
