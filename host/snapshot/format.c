#include "host/snapshot/format.h"

#include <string.h>

#define REGISTERS_TYPE "(tttbbba(st))"
#define MANIFEST_TYPE "((ttu)(tt)(tt)a(tt)a(tt)a" REGISTERS_TYPE "a{sv})"
#define MANIFEST_FORMAT "((ttu)(tt)(tt)@a(tt)@a(tt)@a" REGISTERS_TYPE "@a{sv})"

typedef struct {
    const char *key;
    size_t offset;
} NoteKey;

static const NoteKey text_notes[] = {
    {.key = "scenario", .offset = offsetof(SnapshotNotes, scenario)},
    {.key = "root", .offset = offsetof(SnapshotNotes, root)},
    {.key = "release", .offset = offsetof(SnapshotNotes, release)},
    {.key = "trigger", .offset = offsetof(SnapshotNotes, trigger)},
    {.key = "reproduce", .offset = offsetof(SnapshotNotes, reproduce)},
};

static const NoteKey number_notes[] = {
    {.key = "clock_ns", .offset = offsetof(SnapshotNotes, clock_ns)},
    {.key = "run_us", .offset = offsetof(SnapshotNotes, run_us)},
    {.key = "stall_after_us", .offset = offsetof(SnapshotNotes, stall_after_us)},
};

#define TEXT_NOTE(notes, i) G_STRUCT_MEMBER(char *, notes, text_notes[i].offset)
#define NUMBER_NOTE(notes, i) G_STRUCT_MEMBER(guint64, notes, number_notes[i].offset)

void snapshot_notes_copy(const SnapshotNotes *notes, SnapshotNotes *out)
{
    *out = *notes;
    for (guint i = 0; i < G_N_ELEMENTS(text_notes); i++)
        TEXT_NOTE(out, i) = g_strdup(TEXT_NOTE(notes, i));
    out->reasons = g_strdupv(notes->reasons);
    out->findings = g_strdupv(notes->findings);
}

void snapshot_notes_clear(SnapshotNotes *notes)
{
    for (guint i = 0; i < G_N_ELEMENTS(text_notes); i++)
        g_free(TEXT_NOTE(notes, i));
    g_strfreev(notes->reasons);
    g_strfreev(notes->findings);
    *notes = (SnapshotNotes){0};
}

void snapshot_manifest_init(SnapshotManifest *manifest)
{
    *manifest = (SnapshotManifest){
        .ranges = g_array_new(FALSE, FALSE, sizeof(MemoryRange)),
        .chunks = g_array_new(FALSE, FALSE, sizeof(Extent)),
        .registers = g_array_new(FALSE, FALSE, sizeof(CpuRegisters)),
    };
}

void snapshot_manifest_clear(SnapshotManifest *manifest)
{
    g_clear_pointer(&manifest->ranges, g_array_unref);
    g_clear_pointer(&manifest->chunks, g_array_unref);
    g_clear_pointer(&manifest->registers, g_array_unref);
    snapshot_notes_clear(&manifest->notes);
}

/* Text is stored as byte strings, because a reason may quote the guest. */
static GVariant *encode_notes(const SnapshotNotes *notes)
{
    GVariantDict dict;
    g_variant_dict_init(&dict, NULL);
    for (guint i = 0; i < G_N_ELEMENTS(text_notes); i++)
        if (TEXT_NOTE(notes, i))
            g_variant_dict_insert(&dict, text_notes[i].key, "^ay", TEXT_NOTE(notes, i));
    for (guint i = 0; i < G_N_ELEMENTS(number_notes); i++)
        g_variant_dict_insert(&dict, number_notes[i].key, "t", NUMBER_NOTE(notes, i));
    if (notes->reasons)
        g_variant_dict_insert(&dict, "reasons", "^aay", notes->reasons);
    if (notes->findings)
        g_variant_dict_insert(&dict, "findings", "^aay", notes->findings);
    return g_variant_dict_end(&dict);
}

static void decode_notes(GVariant *dict, SnapshotNotes *notes)
{
    for (guint i = 0; i < G_N_ELEMENTS(text_notes); i++)
        g_variant_lookup(dict, text_notes[i].key, "^ay", &TEXT_NOTE(notes, i));
    for (guint i = 0; i < G_N_ELEMENTS(number_notes); i++)
        g_variant_lookup(dict, number_notes[i].key, "t", &NUMBER_NOTE(notes, i));
    g_variant_lookup(dict, "reasons", "^aay", &notes->reasons);
    g_variant_lookup(dict, "findings", "^aay", &notes->findings);
}

static GVariant *encode_registers(const GArray *registers)
{
    GVariantBuilder cpus;
    g_variant_builder_init(&cpus, G_VARIANT_TYPE("a" REGISTERS_TYPE));
    for (guint i = 0; i < registers->len; i++) {
        const CpuRegisters *cpu = &g_array_index(registers, CpuRegisters, i);
        GVariantBuilder all;
        g_variant_builder_init(&all, G_VARIANT_TYPE("a(st)"));
        for (guint n = 0; n < cpu->count; n++)
            g_variant_builder_add(&all, "(st)", cpu->all[n].name, cpu->all[n].value);
        g_variant_builder_add(&cpus, REGISTERS_TYPE, cpu->pc.value, cpu->sp.value, cpu->fp.value,
                              cpu->in_user_mode, cpu->halted, cpu->interrupts_enabled, &all);
    }
    return g_variant_builder_end(&cpus);
}

static void decode_registers(GVariant *cpus, GArray *registers)
{
    for (gsize i = 0; i < MIN(g_variant_n_children(cpus), TARGET_MAX_CPUS); i++) {
        CpuRegisters cpu = {0};
        g_autoptr(GVariantIter) all = NULL;
        g_variant_get_child(cpus, i, REGISTERS_TYPE, &cpu.pc.value, &cpu.sp.value, &cpu.fp.value,
                            &cpu.in_user_mode, &cpu.halted, &cpu.interrupts_enabled, &all);
        const char *name;
        while (cpu.count < CPU_REGISTERS_MAX &&
               g_variant_iter_next(all, "(&st)", &name, &cpu.all[cpu.count].value))
            g_strlcpy(cpu.all[cpu.count++].name, name, sizeof cpu.all[0].name);
        g_array_append_val(registers, cpu);
    }
}

G_STATIC_ASSERT(sizeof(MemoryRange) == sizeof(Extent));

static GVariant *encode_pairs(const GArray *pairs)
{
    return g_variant_new_fixed_array(G_VARIANT_TYPE("(tt)"), pairs->data, pairs->len,
                                     sizeof(Extent));
}

static void decode_pairs(GVariant *variant, GArray *pairs)
{
    gsize count;
    const void *data = g_variant_get_fixed_array(variant, &count, sizeof(Extent));
    g_array_append_vals(pairs, data, count);
}

GBytes *snapshot_manifest_encode(const SnapshotManifest *manifest)
{
    const TargetFacts *facts = &manifest->facts;
    g_autoptr(GVariant) variant = g_variant_ref_sink(g_variant_new(
        MANIFEST_FORMAT, facts->text.value, facts->text_phys.value, facts->hz, manifest->btf.offset,
        manifest->btf.size, manifest->symbols.offset, manifest->symbols.size,
        encode_pairs(manifest->ranges), encode_pairs(manifest->chunks),
        encode_registers(manifest->registers), encode_notes(&manifest->notes)));
    return g_variant_get_data_as_bytes(variant);
}

static gboolean ranges_match_chunks(const SnapshotManifest *manifest)
{
    guint64 end = 0, chunks = 0;
    for (guint i = 0; i < manifest->ranges->len; i++) {
        const MemoryRange *range = &g_array_index(manifest->ranges, MemoryRange, i);
        if (range->start.value < end || !range->size_bytes ||
            !g_uint64_checked_add(&end, range->start.value, range->size_bytes))
            return FALSE;
        chunks += snapshot_chunk_count(range);
    }
    return chunks > 0 && chunks == manifest->chunks->len;
}

gboolean snapshot_manifest_decode(GBytes *bytes, SnapshotManifest *manifest)
{
    g_autoptr(GVariant) variant =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(MANIFEST_TYPE), bytes, FALSE));
    if (!g_variant_is_normal_form(variant))
        return FALSE;
    g_autoptr(GVariant) ranges = NULL, chunks = NULL, registers = NULL, notes = NULL;
    TargetFacts *facts = &manifest->facts;
    g_variant_get(variant, MANIFEST_FORMAT, &facts->text.value, &facts->text_phys.value, &facts->hz,
                  &manifest->btf.offset, &manifest->btf.size, &manifest->symbols.offset,
                  &manifest->symbols.size, &ranges, &chunks, &registers, &notes);
    decode_pairs(ranges, manifest->ranges);
    decode_pairs(chunks, manifest->chunks);
    decode_registers(registers, manifest->registers);
    decode_notes(notes, &manifest->notes);
    return ranges_match_chunks(manifest);
}
