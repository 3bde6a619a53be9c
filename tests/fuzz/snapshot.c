#include "tests/fuzz/guest.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#define BYTES_DAMAGED_MAX 8
#define MANIFEST_END_BYTES 2048

/* A whole snapshot is too large to mutate, so the input is a list of changes to a copy of a real
 * one. Damage.kind chooses a part, the rest a byte of it, and @bits the new value. */
typedef struct {
    GMappedFile *original;
    SnapshotHeader header;
    GBytes *manifest; /* unpacked */
    int fd;
    char *path;
    guint64 places[BYTES_DAMAGED_MAX]; /* the bytes of the original that are changed now */
    guint count;
} Copy;

/* The packed manifest has a checksum, so only damage from before the packing gets decoded. */
enum { IN_HEADER, IN_PACKED_MANIFEST, ANYWHERE, IN_MANIFEST, PART_COUNT };

static void put(const Copy *copy, guint64 offset, const void *bytes, size_t size)
{
    if (pwrite(copy->fd, bytes, size, (off_t)offset) != (ssize_t)size)
        g_error("cannot write the copy of the snapshot");
}

static Copy *sound_copy(void)
{
    static Copy copy;
    if (copy.original)
        return &copy;
    SnapshotFile *file = sound_guest()->file;
    copy.original = g_mapped_file_new(g_getenv("FUZZ_SNAPSHOT"), FALSE, NULL);
    const char *bytes = g_mapped_file_get_contents(copy.original);
    memcpy(&copy.header, bytes, sizeof copy.header);
    copy.manifest = snapshot_file_unpack(file, copy.header.manifest, "manifest", NULL);
    copy.fd = memfd_create("snapshot", MFD_CLOEXEC);
    copy.path = g_strdup_printf("/proc/self/fd/%d", copy.fd);
    put(&copy, 0, bytes, g_mapped_file_get_length(copy.original));
    return &copy;
}

/* Packs a changed manifest after the end of the original, and points the header at it. */
static void damage_manifest(const Copy *copy, const Damage *damages, guint count)
{
    gsize size = g_bytes_get_size(copy->manifest);
    g_autofree guint8 *bytes = NULL;
    for (const Damage *damage = damages; damage < damages + count; damage++) {
        if (damage->kind % PART_COUNT != IN_MANIFEST)
            continue;
        if (!bytes)
            bytes = g_memdup2(g_bytes_get_data(copy->manifest, NULL), size);
        /* Between its two ends lies the long, dull table of chunks. */
        gsize depth = damage->place % MIN(size, MANIFEST_END_BYTES);
        bytes[damage->offset % 2 ? depth : size - 1 - depth] = damage->bits;
    }
    if (!bytes)
        return;
    g_autofree void *frame = g_malloc(ZSTD_compressBound(size));
    SnapshotHeader header = copy->header;
    header.manifest = (Extent){
        .offset = g_mapped_file_get_length(copy->original),
        .size = ZSTD_compress(frame, ZSTD_compressBound(size), bytes, size, ZSTD_minCLevel())};
    put(copy, header.manifest.offset, frame, header.manifest.size);
    put(copy, 0, &header, sizeof header);
}

static void damage_file(Copy *copy, const Damage *damages, guint count)
{
    Extent manifest = copy->header.manifest;
    for (const Damage *damage = damages; damage < damages + count; damage++) {
        const guint64 choices[] = {
            [IN_HEADER] = damage->place % sizeof(SnapshotHeader),
            [IN_PACKED_MANIFEST] = manifest.offset + damage->place % manifest.size,
            [ANYWHERE] = damage->bits % g_mapped_file_get_length(copy->original),
        };
        if (damage->kind % PART_COUNT >= G_N_ELEMENTS(choices))
            continue;
        copy->places[copy->count] = choices[damage->kind % PART_COUNT];
        put(copy, copy->places[copy->count++], &damage->bits, 1);
    }
}

static void mend(Copy *copy)
{
    while (copy->count > 0) {
        guint64 place = copy->places[--copy->count];
        put(copy, place, g_mapped_file_get_contents(copy->original) + place, 1);
    }
    put(copy, 0, &copy->header, sizeof copy->header);
    if (ftruncate(copy->fd, (off_t)g_mapped_file_get_length(copy->original)) != 0)
        g_error("cannot cut the copy of the snapshot");
}

/* Whether the copy's frame at @now is the one that the original has at @before. */
UNTRACED static gboolean is_intact(const Copy *copy, Extent now, Extent before)
{
    for (guint i = 0; i < copy->count; i++)
        if (copy->places[i] - now.offset < now.size)
            return FALSE;
    return now.offset == before.offset && now.size == before.size;
}

/* Whether both put the kernel at the same place, in the same ranges of RAM. */
static gboolean has_same_facts(const SnapshotManifest *now, const SnapshotManifest *before)
{
    return now->facts.text.value == before->facts.text.value &&
           now->facts.text_phys.value == before->facts.text_phys.value &&
           now->facts.hz == before->facts.hz && now->ranges->len == before->ranges->len &&
           memcmp(now->ranges->data, before->ranges->data,
                  now->ranges->len * sizeof(MemoryRange)) == 0;
}

/* The copy's RAM. Only the chunks that differ from the original's are unpacked again. */
typedef struct {
    const Copy *copy;
    const SnapshotManifest *now, *before;
    guint8 *const *ram;
    Memory *damaged;
} Overlay;

UNTRACED static gboolean read_overlay(void *state, guint range, guint64 offset, void *out,
                                      size_t size, GError **error)
{
    const Overlay *overlay = state;
    const MemoryRange *ranges = &g_array_index(overlay->now->ranges, MemoryRange, 0);
    guint64 first = 0;
    for (guint i = 0; i < range; i++)
        first += snapshot_chunk_count(&ranges[i]);
    for (guint64 i = offset / SNAPSHOT_CHUNK_BYTES; i * SNAPSHOT_CHUNK_BYTES < offset + size; i++)
        if (!is_intact(overlay->copy, g_array_index(overlay->now->chunks, Extent, first + i),
                       g_array_index(overlay->before->chunks, Extent, first + i)))
            return memory_read(overlay->damaged, phys(ranges[range].start.value + offset), out,
                               size, error);
    memcpy(out, overlay->ram[range] + offset, size);
    return TRUE;
}

static void open_anew(const Copy *copy, guint walker)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_open(copy->path, &error);
    g_assert(!snapshot != !error);
    if (snapshot)
        walk(snapshot->target, snapshot->registers, &snapshot->notes, walker);
}

/* Takes @memory. */
static void open_with_new_facts(Memory *memory, const SnapshotManifest *manifest, guint walker)
{
    const Target *sound = sound_guest()->snapshot->target;
    g_autoptr(GError) error = NULL;
    g_autoptr(Symbols) symbols =
        symbols_new(symbols_bytes(sound->symbols), manifest->facts.text, NULL);
    g_autoptr(Target) target = target_new(sound->arch, memory, types_bytes(sound->types), symbols,
                                          &manifest->facts, &error);
    g_assert(!target != !error);
    if (target)
        walk(target, manifest->registers, &manifest->notes, walker);
}

/* Repeats only the stages of opening whose input has changed. */
static void open_and_walk(const Copy *copy, guint walker)
{
    static const MemoryBackend backend = {.name = "overlay", .read = read_overlay};
    g_autoptr(GError) error = NULL;
    g_autoptr(SnapshotFile) file = snapshot_file_open(copy->path, &error);
    g_assert(!file != !error);
    if (!file)
        return;
    const SnapshotManifest *now = snapshot_file_manifest(file);
    const SnapshotManifest *before = snapshot_file_manifest(sound_guest()->file);
    g_autoptr(Memory) memory = snapshot_file_into_memory(g_steal_pointer(&file));
    if (!is_intact(copy, now->btf, before->btf) || !is_intact(copy, now->symbols, before->symbols))
        open_anew(copy, walker);
    else if (!has_same_facts(now, before))
        open_with_new_facts(g_steal_pointer(&memory), now, walker);
    else
        walk_through(&backend,
                     &(Overlay){.copy = copy,
                                .now = now,
                                .before = before,
                                .ram = sound_guest()->ram,
                                .damaged = memory},
                     now, walker);
}

void fuzz_snapshot(const guint8 *data, size_t size)
{
    Copy *copy = sound_copy();
    Damage damages[BYTES_DAMAGED_MAX];
    guint count = take_damage(data, size, damages, BYTES_DAMAGED_MAX);
    damage_manifest(copy, damages, count);
    damage_file(copy, damages, count);
    open_and_walk(copy, size % walker_count());
    mend(copy);
}
