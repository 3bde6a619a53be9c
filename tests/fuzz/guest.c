#include "tests/fuzz/guest.h"

#include "host/tasks/cputime.h"
#include "runner/inspect/sections.h"
#include "runner/run/sampler.h"

#include <sys/mman.h>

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

const Sound *sound_guest(void)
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

guint take_damage(const guint8 *data, size_t size, Damage *out, guint limit)
{
    guint count = MIN(size / sizeof(Damage), limit);
    if (count)
        memcpy(out, data, count * sizeof(Damage));
    return count;
}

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

guint walker_count(void)
{
    guint count = 0;
    while (sections_all()[count].name)
        count++;
    return count + G_N_ELEMENTS(at_each_freeze);
}

void walk(Target *target, const GArray *registers, const SnapshotNotes *notes, guint walker)
{
    if (walker < G_N_ELEMENTS(at_each_freeze)) {
        at_each_freeze[walker](target);
        return;
    }
    const Section *section = &sections_all()[walker - G_N_ELEMENTS(at_each_freeze)];
    g_autoptr(GuestView) guest = guest_view_new(target, registers, notes);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    gboolean written =
        section->write(guest, section->argument ? "1" : NULL, &(SectionOut){.text = text}, &error);
    g_assert(written == !error);
}

void walk_through(const MemoryBackend *backend, void *state, const SnapshotManifest *manifest,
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
