#include "host/arch/x86_64/unwind_orc.h"

#include "host/kernel/status.h"

typedef struct {
    Field entry, sp_offset, bp_offset, sp_base, bp_base, type, signal, end;
    Field module_count, module_addresses, module_entries;
} OrcLayout;

static const FieldSpec orc_fields[] = {
    REQUIRED(OrcLayout, entry, "orc_entry", ""),
    REQUIRED(OrcLayout, sp_offset, "orc_entry", "sp_offset"),
    REQUIRED(OrcLayout, bp_offset, "orc_entry", "bp_offset"),
    REQUIRED(OrcLayout, sp_base, "orc_entry", "sp_reg"),
    REQUIRED(OrcLayout, bp_base, "orc_entry", "bp_reg"),
    REQUIRED(OrcLayout, type, "orc_entry", "type"),
    OPTIONAL(OrcLayout, signal, "orc_entry", "signal"),
    OPTIONAL(OrcLayout, end, "orc_entry", "end"),
    OPTIONAL(OrcLayout, module_count, "module", "arch.num_orcs"),
    OPTIONAL(OrcLayout, module_addresses, "module", "arch.orc_unwind_ip"),
    OPTIONAL(OrcLayout, module_entries, "module", "arch.orc_unwind"),
};

/* Registers and types are numbered by macros of asm/orc_types.h, which BTF does not carry. Both
 * have been renumbered. */
#define BASE_NUMBERS 11

static const OrcBase numberings[][BASE_NUMBERS] = {
    {ORC_NO_BASE, ORC_CALLER_SP, ORC_DX, ORC_DI, ORC_BP, ORC_SP, ORC_R10, ORC_R13, ORC_BP_INDIRECT,
     ORC_SP_INDIRECT, ORC_NO_BASE},
    {ORC_NO_BASE, ORC_AX, ORC_DX, ORC_SP, ORC_BP, ORC_DI, ORC_R10, ORC_R13, ORC_CALLER_SP,
     ORC_SP_INDIRECT, ORC_BP_INDIRECT},
};

static const OrcKind kinds[] = {ORC_UNKNOWN, ORC_END, ORC_CALL, ORC_REGISTERS, ORC_IRET};
static const OrcKind kinds_beside_end_bit[] = {ORC_CALL, ORC_REGISTERS, ORC_IRET};

/* Sorted 32-bit addresses, each relative to where it is stored, and an entry for each. */
typedef struct {
    VirtAddr addresses, entries;
    guint64 count;
} OrcTable;

struct Orc {
    Target *target;
    OrcLayout layout;
    const OrcBase *bases;
    GArray *tables;
};

/* The last entry at or before @pc, or 0. */
static VirtAddr search(const Orc *orc, Reader *reader, const OrcTable *table, VirtAddr pc)
{
    guint64 low = 0, high = table->count;
    while (low < high && !reader->error) {
        guint64 middle = low + (high - low) / 2;
        VirtAddr slot = virt_add(table->addresses, middle * sizeof(gint32));
        if (slot.value + (gint64)(gint32)reader_u32(reader, slot) <= pc.value)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? virt_add(table->entries, (low - 1) * orc->layout.entry.size) : virt(0);
}

static OrcBase read_base(const Orc *orc, Reader *reader, VirtAddr entry, Field field)
{
    guint64 number = reader_uint(reader, entry, field);
    return number < BASE_NUMBERS ? orc->bases[number] : ORC_NO_BASE;
}

static OrcKind read_kind(const Orc *orc, Reader *reader, VirtAddr entry, OrcBase sp_base)
{
    guint64 type = reader_uint(reader, entry, orc->layout.type);
    if (!orc->layout.end.present)
        return type < G_N_ELEMENTS(kinds) ? kinds[type] : ORC_UNKNOWN;
    if (sp_base == ORC_NO_BASE)
        return reader_uint(reader, entry, orc->layout.end) ? ORC_END : ORC_UNKNOWN;
    return type < G_N_ELEMENTS(kinds_beside_end_bit) ? kinds_beside_end_bit[type] : ORC_UNKNOWN;
}

static OrcRule find_in(const Orc *orc, const OrcTable *table, VirtAddr pc)
{
    const OrcLayout *layout = &orc->layout;
    g_auto(Reader) reader = {.target = orc->target};
    VirtAddr entry = search(orc, &reader, table, pc);
    if (!entry.value)
        return (OrcRule){.kind = ORC_UNKNOWN};
    OrcRule rule = {
        .sp_base = read_base(orc, &reader, entry, layout->sp_base),
        .bp_base = read_base(orc, &reader, entry, layout->bp_base),
        .sp_offset = (gint16)reader_uint(&reader, entry, layout->sp_offset),
        .bp_offset = (gint16)reader_uint(&reader, entry, layout->bp_offset),
    };
    rule.kind = read_kind(orc, &reader, entry, rule.sp_base);
    rule.interrupted = layout->signal.present ? reader_uint(&reader, entry, layout->signal) != 0
                                              : rule.kind != ORC_CALL;
    return reader.error ? (OrcRule){.kind = ORC_UNKNOWN} : rule;
}

OrcRule orc_find(const Orc *orc, VirtAddr pc)
{
    /* Each table ends with an unknown entry, so only the one that covers @pc has a rule. */
    OrcRule rule = {.kind = ORC_UNKNOWN};
    for (guint i = 0; i < orc->tables->len && rule.kind == ORC_UNKNOWN; i++)
        rule = find_in(orc, &g_array_index(orc->tables, OrcTable, i), pc);
    return rule;
}

/* At a function's first instruction the caller's frame is always found from the stack pointer. */
static gboolean probe_numbering(Orc *orc, VirtAddr function)
{
    for (guint i = 0; i < G_N_ELEMENTS(numberings); i++) {
        orc->bases = numberings[i];
        OrcRule rule = orc_find(orc, function);
        if (rule.kind == ORC_CALL && rule.sp_base == ORC_SP)
            return TRUE;
    }
    return FALSE;
}

Orc *orc_new(Target *target)
{
    g_auto(Reader) reader = {.target = target};
    OrcTable core = {.addresses = reader_symbol(&reader, "__start_orc_unwind_ip"),
                     .entries = reader_symbol(&reader, "__start_orc_unwind")};
    VirtAddr end = reader_symbol(&reader, "__stop_orc_unwind_ip");
    core.count = (end.value - core.addresses.value) / sizeof(gint32);
    VirtAddr function = reader_symbol(&reader, "schedule");

    Orc *orc = g_new0(Orc, 1);
    orc->target = target;
    orc->tables = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(OrcTable)), core);
    if (reader.error || !LAYOUT_RESOLVE(target->types, orc_fields, &orc->layout, NULL) ||
        !probe_numbering(orc, function)) {
        orc_free(orc);
        return NULL;
    }

    const OrcLayout *layout = &orc->layout;
    g_autoptr(GArray) modules = kernel_list_modules(target);
    for (guint i = 0; i < modules->len; i++) {
        reader_clear(&reader);
        VirtAddr module = g_array_index(modules, VirtAddr, i);
        OrcTable table = {.addresses = reader_pointer(&reader, module, layout->module_addresses),
                          .entries = reader_pointer(&reader, module, layout->module_entries),
                          .count = reader_uint(&reader, module, layout->module_count)};
        g_array_append_val(orc->tables, table);
    }
    return orc;
}

void orc_free(Orc *orc)
{
    g_array_unref(orc->tables);
    g_free(orc);
}
