/* The targets that look at a real guest, saved in a snapshot. */
#include "host/expr/expr.h"
#include "runner/postmortem/sections.h"
#include "runner/run/sampler.h"
#include "tests/fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>

/* Changes the bytes of one read. */
typedef struct {
    guint16 read;
    guint8 offset, kind;
    guint32 bits;
} Damage;

typedef struct {
    Memory *sound;
    const guint8 *input;
    guint damage_count;
    guint16 reads;
    guint64 last_value;
} Corrupter;

static Snapshot *sound_snapshot(void)
{
    static Snapshot *snapshot;
    g_autoptr(GError) error = NULL;
    if (!snapshot)
        snapshot = snapshot_open(g_getenv("FUZZ_SNAPSHOT"), &error);
    g_assert_no_error(error);
    return snapshot;
}

/* The real search for a near name, among all of a kernel's, would take nearly all the time. */
static const char *first_candidate(G_GNUC_UNUSED const char *word, const char *const *candidates)
{
    return candidates[0];
}

void fuzz_expression(const guint8 *data, size_t size)
{
    ExprScope scope = {sound_snapshot()->target, "workload", first_candidate};
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GError) error = NULL;
    g_autoptr(ExprResult) result = expr_evaluate(&scope, text, &error);
    g_assert(!result != !error);
}

static void walk(Target *target, const Snapshot *snapshot, guint which)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(Scene) scene = scene_new(target, snapshot->registers, &snapshot->notes);
    g_autoptr(GError) error = NULL;
    guint count = 0;
    while (sections_all()[count].name)
        count++;
    if (which % (count + 1) < count) {
        const Section *section = &sections_all()[which % (count + 1)];
        section->write(scene, section->argument ? "1" : NULL, &(SectionOut){text}, &error);
        return;
    }
    g_autoptr(Sampler) sampler = sampler_new(target, "workload", &error);
    g_autoptr(Ledger) ledger = ledger_new();
    for (guint64 now_us = 0; sampler && now_us < 2 && sampler_read(sampler, 0, &error); now_us++) {
        ledger_begin_freeze(ledger, now_us);
        sampler_fold(sampler, ledger, 0, 1);
    }
}

static gboolean read_corrupt(void *state, guint range, guint64 offset, void *out, size_t size,
                             GError **error)
{
    Corrupter *corrupter = state;
    guint count;
    PhysAddr addr = phys(memory_ranges(corrupter->sound, &count)[range].start.value + offset);
    if (!memory_read(corrupter->sound, addr, out, size, error))
        return FALSE;
    size_t width = MIN(size, sizeof(guint64));
    for (guint i = 0; i < corrupter->damage_count; i++) {
        Damage damage;
        memcpy(&damage, corrupter->input + i * sizeof(damage), sizeof(damage));
        if (damage.read != corrupter->reads)
            continue;
        guint8 *at = (guint8 *)out + (size > width ? damage.offset * 4u % (size - width + 1) : 0);
        guint64 value = 0;
        memcpy(&value, at, width);
        const guint64 values[] = {value ^ damage.bits, damage.bits, ~(guint64)damage.bits,
                                  corrupter->last_value};
        memcpy(at, &values[damage.kind % G_N_ELEMENTS(values)], width);
    }
    memcpy(&corrupter->last_value, out, width);
    corrupter->reads++;
    return TRUE;
}

/* The input names a walker, and then the reads that are to give it wrong answers. */
void fuzz_walkers(const guint8 *data, size_t size)
{
    static const MemoryBackend backend = {"corrupt", read_corrupt};
    if (size == 0)
        return;
    Target target = *sound_snapshot()->target;
    Corrupter corrupter = {target.memory, data + 1, MIN((size - 1) / sizeof(Damage), 32)};
    guint count;
    const MemoryRange *ranges = memory_ranges(target.memory, &count);
    g_autoptr(Memory) memory = target.memory = memory_new(&backend, &corrupter, ranges, count);
    g_autoptr(AddressSpace) space = target.space = address_space_new(memory, &target.paging);
    walk(&target, sound_snapshot(), data[0]);
}

/* A whole snapshot is too large to mutate, so the input is a list of changes to a real one. They
 * fall near its two ends, where its tables are, as often as anywhere else. */
void fuzz_snapshot(const guint8 *data, size_t size)
{
    static GMappedFile *file;
    static int fd;
    if (!file) {
        file = g_mapped_file_new(g_getenv("FUZZ_SNAPSHOT"), FALSE, NULL);
        fd = memfd_create("snapshot", MFD_CLOEXEC);
        g_assert(write(fd, g_mapped_file_get_contents(file), g_mapped_file_get_length(file)) > 0);
    }
    size_t length = g_mapped_file_get_length(file), places[8],
           count = MIN(size / sizeof(Damage), 8);
    for (size_t i = 0; i < count; i++) {
        Damage damage;
        memcpy(&damage, data + i * sizeof(damage), sizeof(damage));
        const size_t choices[] = {damage.offset, length - 1 - damage.offset,
                                  length - 1 - damage.read, damage.bits % length};
        places[i] = choices[damage.kind % G_N_ELEMENTS(choices)];
        g_assert(pwrite(fd, &damage.bits, 1, (off_t)places[i]) == 1);
    }
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_open(path, &error);
    if (snapshot)
        walk(snapshot->target, snapshot, size);
    for (size_t i = 0; i < count; i++)
        g_assert(pwrite(fd, g_mapped_file_get_contents(file) + places[i], 1, (off_t)places[i]) ==
                 1);
}
