#include "host/kernel/target.h"

#include "host/kernel/reader.h"

static gboolean find_paging(Target *target, GError **error)
{
    VirtAddr table;
    if (!symbols_lookup(target->symbols, target->arch->page_table_symbol, &table, NULL))
        return host_fail(error, HOST_ERROR_MISSING,
                         "the kernel's symbols lack its variables, such as %s; build it with "
                         "CONFIG_KALLSYMS_ALL=y",
                         target->arch->page_table_symbol);
    /* The image is contiguous in RAM, wherever KASLR put it. */
    const TargetFacts *facts = &target->facts;
    PhysAddr root = phys(facts->text_phys.value + (table.value - facts->text.value));
    if (!target->arch->probe_paging(target->memory, root, facts->text, facts->text_phys,
                                    &target->paging, error))
        return FALSE;
    target->space = address_space_new(target->memory, &target->paging);
    return TRUE;
}

static gboolean find_cpus(Target *target, GError **error)
{
    VirtAddr offsets;
    if (!symbols_lookup(target->symbols, "__per_cpu_offset", &offsets, NULL)) {
        /* A kernel without CONFIG_SMP has one copy of each per-CPU variable, where it says. */
        target->cpu_count = 1;
        target->percpu_offsets = g_new0(guint64, 1);
        return TRUE;
    }
    g_auto(Reader) reader = {.target = target};
    guint32 count = reader_u32(&reader, reader_symbol(&reader, "nr_cpu_ids"));
    if (count == 0 || count > TARGET_MAX_CPUS) {
        reader_fail(&reader, HOST_ERROR_CORRUPT, "the kernel claims to have %u CPUs", count);
    } else {
        target->cpu_count = count;
        target->percpu_offsets = g_new(guint64, count);
        reader_bytes(&reader, offsets, target->percpu_offsets, count * sizeof(guint64));
    }
    return reader_check(&reader, error);
}

Target *target_new(const Arch *arch, Memory *memory, GBytes *btf, Symbols *symbols,
                   const TargetFacts *facts, GError **error)
{
    g_autoptr(Target) target = g_new0(Target, 1);
    target->arch = arch;
    target->memory = memory;
    target->facts = *facts;
    if (facts->hz == 0 || facts->hz > 100000)
        return host_fail_null(error, HOST_ERROR_CORRUPT, "the kernel claims HZ=%u", facts->hz);
    target->symbols = symbols_ref(symbols);
    if (!find_paging(target, error) || !find_cpus(target, error))
        return NULL;
    target->types = types_new(btf, error);
    return target->types ? g_steal_pointer(&target) : NULL;
}

void target_free(Target *target)
{
    g_free(target->percpu_offsets);
    g_clear_pointer(&target->symbols, symbols_unref);
    g_clear_pointer(&target->types, types_free);
    g_clear_pointer(&target->space, address_space_free);
    memory_free(target->memory);
    g_free(target);
}
