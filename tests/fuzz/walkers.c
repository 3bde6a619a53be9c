#include "tests/fuzz/guest.h"

#define WALKERS_MAX 64
#define READS_DAMAGED_MAX 32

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
    static const MemoryBackend backend = {.name = "corrupt", .read = read_corrupt};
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
