/* The targets that look at a real guest, saved in a snapshot. The guest is opened once, and an
 * input pays only for what it changes. */
#include "host/expr/expr.h"
#include "host/snapshot/file.h"
#include "host/tasks/cpu/cputime.h"
#include "runner/postmortem/sections.h"
#include "runner/run/sampler.h"
#include "tests/fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#define ROOT "workload"
#define WALKERS_MAX 64
#define READS_DAMAGED_MAX 32
#define BYTES_DAMAGED_MAX 8
#define MANIFEST_END_BYTES 2048

/* For what runs at every read: its branches would only slow the fuzzer and mislead it. */
#ifdef __clang__
#define UNTRACED __attribute__((no_sanitize("coverage")))
#else
#define UNTRACED
#endif

/* An input is a list of these. Each target says what the members mean. */
typedef struct {
    guint16 place;
    guint8 offset, kind;
    guint32 bits;
} Damage;

/* The guest as it was saved. */
typedef struct {
    Snapshot *snapshot;
    SnapshotFile *file;
    guint8 **ram; /* each range, unpacked */
} Sound;

static guint8 *unpack_range(Memory *memory, const MemoryRange *range)
{
    guint8 *ram = mmap(NULL, range->size_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    g_assert(ram != MAP_FAILED);
    for (guint64 at = 0; at < range->size_bytes; at += SNAPSHOT_CHUNK_BYTES) {
        PhysAddr addr = phys(range->start.value + at);
        guint64 size = MIN(SNAPSHOT_CHUNK_BYTES, range->size_bytes - at);
        if (!memory_is_blank(memory, addr, size) &&
            !memory_read(memory, addr, ram + at, size, NULL))
            g_error("FUZZ_SNAPSHOT is damaged");
    }
    return ram;
}

static const Sound *sound_guest(void)
{
    static Sound sound;
    if (sound.snapshot)
        return &sound;
    g_autoptr(GError) error = NULL;
    sound.snapshot = snapshot_open(g_getenv("FUZZ_SNAPSHOT"), &error);
    g_assert_no_error(error);
    sound.file = snapshot_file_open(g_getenv("FUZZ_SNAPSHOT"), NULL);
    guint count;
    const MemoryRange *ranges = memory_ranges(sound.snapshot->target->memory, &count);
    sound.ram = g_new(guint8 *, count);
    for (guint i = 0; i < count; i++)
        sound.ram[i] = unpack_range(sound.snapshot->target->memory, &ranges[i]);
    return &sound;
}

static guint take_damage(const guint8 *data, size_t size, Damage *out, guint limit)
{
    guint count = MIN(size / sizeof(Damage), limit);
    if (count)
        memcpy(out, data, count * sizeof(Damage));
    return count;
}

/* Expressions */

/* The real search for a near name, among all of a kernel's, would take nearly all the time. */
static const char *first_candidate(G_GNUC_UNUSED const char *word, const char *const *candidates)
{
    return candidates[0];
}

void fuzz_expression(const guint8 *data, size_t size)
{
    static ExprScope *scope;
    if (!scope)
        scope = expr_scope_new(sound_guest()->snapshot->target, ROOT, first_candidate);
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GError) error = NULL;
    g_autoptr(ExprResult) result = expr_evaluate(scope, text, &error);
    g_assert(!result != !error);
}

/* Walkers */

static void read_pressure(Target *target)
{
    g_autoptr(Sampler) sampler = sampler_new(target, ROOT, NULL);
    g_autoptr(Ledger) ledger = ledger_new();
    for (guint64 now_us = 0; sampler && now_us < 2 && sampler_read(sampler, 0, NULL); now_us++) {
        ledger_begin_freeze(ledger, now_us);
        sampler_fold(sampler, ledger, 0, 1);
    }
}

static void read_cputime(Target *target)
{
    g_autoptr(CgroupTree) tree = cgroup_tree_new(target, ROOT, NULL);
    g_autoptr(TaskReader) tasks = task_reader_new(target, NULL);
    g_autoptr(CputimeReader) cputime = cputime_reader_new(target, NULL);
    if (!tree || !tasks || !cputime)
        return;
    g_autoptr(RunnableReader) runnable = runnable_reader_new(tasks);
    for (guint64 now_ns = 0; now_ns < 2; now_ns++) {
        const GPtrArray *walk = cgroup_tree_walk(tree, NULL);
        runnable_reader_read(runnable, now_ns, NULL);
        if (walk)
            cputime_reader_read(cputime, walk, runnable_reader_activity(runnable), now_ns, NULL);
    }
}

static void (*const at_each_freeze[])(Target *target) = {read_pressure, read_cputime};

static guint walker_count(void)
{
    guint count = 0;
    while (sections_all()[count].name)
        count++;
    return count + G_N_ELEMENTS(at_each_freeze);
}

static void walk(Target *target, const GArray *registers, const SnapshotNotes *notes, guint walker)
{
    if (walker < G_N_ELEMENTS(at_each_freeze)) {
        at_each_freeze[walker](target);
        return;
    }
    const Section *section = &sections_all()[walker - G_N_ELEMENTS(at_each_freeze)];
    g_autoptr(Scene) scene = scene_new(target, registers, notes);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    gboolean written =
        section->write(scene, section->argument ? "1" : NULL, &(SectionOut){text}, &error);
    g_assert(written == !error);
}

/* Walks the sound guest's kernel, with its RAM read through @backend. */
static void walk_through(const MemoryBackend *backend, void *state, const Manifest *manifest,
                         guint walker)
{
    Target target = *sound_guest()->snapshot->target;
    const GArray *ranges = manifest->ranges;
    g_autoptr(Memory) memory =
        memory_new(backend, state, &g_array_index(ranges, MemoryRange, 0), ranges->len);
    g_autoptr(AddressSpace) space = address_space_new(memory, &target.paging);
    target.memory = memory;
    target.space = space;
    walk(&target, manifest->registers, &manifest->notes, walker);
}

/* Damage.place numbers a read, @offset a word of it, and @kind says how @bits change that. */
typedef struct {
    guint8 *const *ram;
    Damage damages[READS_DAMAGED_MAX];
    guint count;
    guint reads;
    guint64 last_value;
} Corrupter;

UNTRACED static gboolean read_corrupt(void *state, guint range, guint64 offset, void *out,
                                      size_t size, G_GNUC_UNUSED GError **error)
{
    Corrupter *corrupter = state;
    memcpy(out, corrupter->ram[range] + offset, size);
    size_t width = MIN(size, sizeof(guint64));
    for (const Damage *damage = corrupter->damages; damage < corrupter->damages + corrupter->count;
         damage++) {
        if (damage->place != corrupter->reads)
            continue;
        guint8 *at = (guint8 *)out + damage->offset * sizeof(guint32) % (size - width + 1);
        guint64 value = 0;
        memcpy(&value, at, width);
        const guint64 values[] = {value ^ damage->bits, damage->bits, ~(guint64)damage->bits,
                                  corrupter->last_value};
        memcpy(at, &values[damage->kind % G_N_ELEMENTS(values)], width);
    }
    memcpy(&corrupter->last_value, out, width);
    corrupter->reads++;
    return TRUE;
}

/* Returns the number of reads. */
static guint walk_corrupted(Corrupter *corrupter, guint walker)
{
    static const MemoryBackend backend = {"corrupt", read_corrupt};
    corrupter->ram = sound_guest()->ram;
    walk_through(&backend, corrupter, snapshot_file_manifest(sound_guest()->file), walker);
    return corrupter->reads;
}

/* The input names a walker, and then the reads that are to give it wrong answers. */
void fuzz_walkers(const guint8 *data, size_t size)
{
    static guint sound_reads[WALKERS_MAX];
    if (size == 0)
        return;
    guint walker = data[0] % MIN(walker_count(), WALKERS_MAX);
    if (!sound_reads[walker])
        sound_reads[walker] = MAX(walk_corrupted(&(Corrupter){0}, walker), 1);
    Corrupter corrupter = {0};
    corrupter.count = take_damage(data + 1, size - 1, corrupter.damages, READS_DAMAGED_MAX);
    /* Damage to a read that is never made would test nothing. */
    for (guint i = 0; i < corrupter.count; i++)
        corrupter.damages[i].place %= sound_reads[walker];
    if (corrupter.count)
        walk_corrupted(&corrupter, walker);
}

/* Snapshots */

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
    header.manifest =
        (Extent){g_mapped_file_get_length(copy->original),
                 ZSTD_compress(frame, ZSTD_compressBound(size), bytes, size, ZSTD_minCLevel())};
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
static gboolean has_same_facts(const Manifest *now, const Manifest *before)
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
    const Manifest *now, *before;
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
static void open_with_new_facts(Memory *memory, const Manifest *manifest, guint walker)
{
    const Target *sound = sound_guest()->snapshot->target;
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = target_new(memory, types_bytes(sound->types),
                                          symbols_bytes(sound->symbols), &manifest->facts, &error);
    g_assert(!target != !error);
    if (target)
        walk(target, manifest->registers, &manifest->notes, walker);
}

/* Repeats only the stages of opening whose input has changed. */
static void open_and_walk(const Copy *copy, guint walker)
{
    static const MemoryBackend backend = {"overlay", read_overlay};
    g_autoptr(GError) error = NULL;
    g_autoptr(SnapshotFile) file = snapshot_file_open(copy->path, &error);
    g_assert(!file != !error);
    if (!file)
        return;
    const Manifest *now = snapshot_file_manifest(file);
    const Manifest *before = snapshot_file_manifest(sound_guest()->file);
    g_autoptr(Memory) memory = snapshot_file_into_memory(g_steal_pointer(&file));
    if (!is_intact(copy, now->btf, before->btf) || !is_intact(copy, now->symbols, before->symbols))
        open_anew(copy, walker);
    else if (!has_same_facts(now, before))
        open_with_new_facts(g_steal_pointer(&memory), now, walker);
    else
        walk_through(&backend, &(Overlay){copy, now, before, sound_guest()->ram, memory}, now,
                     walker);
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
