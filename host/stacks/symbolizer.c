#include "host/stacks/symbolizer.h"

#include "host/kernel/status.h"

#include <elf.h>

#define SYMBOL_NAME_MAX 512
#define MODULE_SYMBOLS_MAX 262144
#define PROGRAMS_MAX 65536

typedef struct {
    Field module_name, regions, region_base, region_size, core_base, core_size;
    Field kallsyms, table, count, strings;
    Field program_link, program_start, program_end, program_name;
} SymbolizerLayout;

static const FieldSpec symbolizer_fields[] = {
    OPTIONAL(SymbolizerLayout, module_name, "module", "name"),
    OPTIONAL(SymbolizerLayout, regions, "module", "mem"),
    OPTIONAL(SymbolizerLayout, region_base, "module_memory", "base"),
    OPTIONAL(SymbolizerLayout, region_size, "module_memory", "size"),
    OPTIONAL(SymbolizerLayout, core_base, "module", "core_layout.base"),
    OPTIONAL(SymbolizerLayout, core_size, "module", "core_layout.size"),
    OPTIONAL(SymbolizerLayout, kallsyms, "module", "kallsyms"),
    OPTIONAL(SymbolizerLayout, table, "mod_kallsyms", "symtab"),
    OPTIONAL(SymbolizerLayout, count, "mod_kallsyms", "num_symtab"),
    OPTIONAL(SymbolizerLayout, strings, "mod_kallsyms", "strtab"),
    OPTIONAL(SymbolizerLayout, program_link, "bpf_ksym", "lnode"),
    OPTIONAL(SymbolizerLayout, program_start, "bpf_ksym", "start"),
    OPTIONAL(SymbolizerLayout, program_end, "bpf_ksym", "end"),
    OPTIONAL(SymbolizerLayout, program_name, "bpf_ksym", "name"),
};

/* Memory that belongs to a module or a BPF program. */
typedef struct {
    VirtAddr start;
    guint64 size_bytes;
    VirtAddr owner; /* its struct module or struct bpf_ksym */
    gboolean is_module;
} CodeRegion;

struct Symbolizer {
    Target *target;
    SymbolizerLayout layout;
    GArray *regions;
    GHashTable *lines; /* SourceLine or NULL, by address */
};

static void add_region(Symbolizer *symbolizer, CodeRegion region)
{
    if (region.start.value && region.size_bytes)
        g_array_append_val(symbolizer->regions, region);
}

static void add_module(Symbolizer *symbolizer, VirtAddr module)
{
    const SymbolizerLayout *layout = &symbolizer->layout;
    g_auto(Reader) reader = {.target = symbolizer->target};
    add_region(symbolizer,
               (CodeRegion){.start = reader_pointer(&reader, module, layout->core_base),
                            .size_bytes = reader_uint(&reader, module, layout->core_size),
                            .owner = module,
                            .is_module = TRUE});
    for (guint i = 0; i < layout->regions.count && !reader.error; i++) {
        VirtAddr memory = field_addr(module, field_element(layout->regions, i));
        add_region(symbolizer,
                   (CodeRegion){.start = reader_pointer(&reader, memory, layout->region_base),
                                .size_bytes = reader_uint(&reader, memory, layout->region_size),
                                .owner = module,
                                .is_module = TRUE});
    }
}

static void add_programs(Symbolizer *symbolizer)
{
    const SymbolizerLayout *layout = &symbolizer->layout;
    g_auto(Reader) reader = {.target = symbolizer->target};
    if (!layout->program_link.present)
        return;
    g_autoptr(GArray) programs = reader_list(&reader, reader_symbol(&reader, "bpf_kallsyms"),
                                             layout->program_link, PROGRAMS_MAX);
    reader_clear(&reader);
    for (guint i = 0; i < programs->len; i++) {
        VirtAddr program = g_array_index(programs, VirtAddr, i);
        VirtAddr start = reader_pointer(&reader, program, layout->program_start);
        guint64 end = reader_uint(&reader, program, layout->program_end);
        if (end > start.value)
            add_region(symbolizer, (CodeRegion){.start = start,
                                                .size_bytes = end - start.value,
                                                .owner = program,
                                                .is_module = FALSE});
    }
}

Symbolizer *symbolizer_new(Target *target)
{
    Symbolizer *symbolizer = g_new0(Symbolizer, 1);
    symbolizer->target = target;
    symbolizer->regions = g_array_new(FALSE, FALSE, sizeof(CodeRegion));
    symbolizer->lines = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)source_line_free);
    if (!LAYOUT_RESOLVE(target->types, symbolizer_fields, &symbolizer->layout, NULL))
        return symbolizer;
    g_autoptr(GArray) modules = kernel_list_modules(target);
    for (guint i = 0; i < modules->len; i++)
        add_module(symbolizer, g_array_index(modules, VirtAddr, i));
    add_programs(symbolizer);
    return symbolizer;
}

void symbolizer_free(Symbolizer *symbolizer)
{
    g_array_unref(symbolizer->regions);
    g_hash_table_unref(symbolizer->lines);
    g_free(symbolizer);
}

static char *format_name(const char *name, guint64 offset, const char *owner)
{
    GString *text = g_string_new(name);
    if (offset)
        g_string_append_printf(text, "+" ADDR_FORMAT, offset);
    if (owner)
        g_string_append_printf(text, " [%s]", owner);
    return g_string_free(text, FALSE);
}

/* The Elf64_Syms of the struct module at @module. Sets where their @strings are. */
static GArray *read_module_symbols(Reader *reader, const SymbolizerLayout *layout, VirtAddr module,
                                   VirtAddr *strings)
{
    VirtAddr kallsyms = reader_pointer(reader, module, layout->kallsyms);
    guint64 claimed = reader_uint(reader, kallsyms, layout->count);
    GArray *table = g_array_new(TRUE, TRUE, sizeof(Elf64_Sym));
    g_array_set_size(table, MIN(claimed, MODULE_SYMBOLS_MAX));
    reader_bytes(reader, reader_pointer(reader, kallsyms, layout->table), table->data,
                 table->len * sizeof(Elf64_Sym));
    *strings = reader_pointer(reader, kallsyms, layout->strings);
    return table;
}

static char *name_in_module(Symbolizer *symbolizer, const CodeRegion *region, VirtAddr inside,
                            VirtAddr addr)
{
    const SymbolizerLayout *layout = &symbolizer->layout;
    g_auto(Reader) reader = {.target = symbolizer->target};
    g_autofree char *module = reader_chars(&reader, region->owner, layout->module_name);
    VirtAddr strings;
    g_autoptr(GArray) symbols = read_module_symbols(&reader, layout, region->owner, &strings);
    const Elf64_Sym *table = (const Elf64_Sym *)symbols->data;

    const Elf64_Sym *best = NULL;
    for (const Elf64_Sym *symbol = table; symbol < table + symbols->len; symbol++)
        if (symbol->st_name && symbol->st_value >= region->start.value &&
            symbol->st_value <= inside.value && (!best || symbol->st_value > best->st_value))
            best = symbol;
    g_autofree char *name =
        best ? reader_string(&reader, virt_add(strings, best->st_name), SYMBOL_NAME_MAX) : NULL;
    if (name) {
        symbol_drop_lto_suffix(name);
        return format_name(name, addr.value - best->st_value, module);
    }
    return module ? format_name(module, addr.value - region->start.value, module) : NULL;
}

static char *name_in_program(Symbolizer *symbolizer, const CodeRegion *region, VirtAddr addr)
{
    g_auto(Reader) reader = {.target = symbolizer->target};
    g_autofree char *name = reader_chars(&reader, region->owner, symbolizer->layout.program_name);
    return name ? format_name(name, addr.value - region->start.value, "bpf") : NULL;
}

static const CodeRegion *find_region(const Symbolizer *symbolizer, VirtAddr addr)
{
    for (guint i = 0; i < symbolizer->regions->len; i++) {
        const CodeRegion *region = &g_array_index(symbolizer->regions, CodeRegion, i);
        if (addr.value - region->start.value < region->size_bytes)
            return region;
    }
    return NULL;
}

char *symbolizer_name(Symbolizer *symbolizer, VirtAddr addr, gboolean return_address)
{
    VirtAddr inside = virt_sub(addr, return_address ? 1 : 0);
    Symbol symbol;
    if (symbols_at(symbolizer->target->symbols, inside, &symbol))
        return format_name(symbol.name, addr.value - symbol.addr.value, NULL);
    const CodeRegion *region = find_region(symbolizer, inside);
    if (!region)
        return NULL;
    return region->is_module ? name_in_module(symbolizer, region, inside, addr)
                             : name_in_program(symbolizer, region, addr);
}

const SourceLine *symbolizer_line(Symbolizer *symbolizer, VirtAddr addr, gboolean return_address)
{
    VirtAddr inside = virt_sub(addr, return_address ? 1 : 0);
    void *key = GSIZE_TO_POINTER(inside.value), *line;
    if (g_hash_table_lookup_extended(symbolizer->lines, key, NULL, &line))
        return line;
    const CodeRegion *region = find_region(symbolizer, inside);
    line = region && !region->is_module
               ? source_line_read(symbolizer->target, region->owner, inside)
               : NULL;
    g_hash_table_insert(symbolizer->lines, key, line);
    return line;
}

VirtAddr symbolizer_find_in_modules(Symbolizer *symbolizer, const char *name)
{
    g_autoptr(GArray) modules = kernel_list_modules(symbolizer->target);
    for (guint m = 0; m < modules->len; m++) {
        g_auto(Reader) reader = {.target = symbolizer->target};
        VirtAddr strings;
        g_autoptr(GArray) symbols = read_module_symbols(
            &reader, &symbolizer->layout, g_array_index(modules, VirtAddr, m), &strings);
        for (guint i = 0; i < symbols->len && !reader.error; i++) {
            const Elf64_Sym *symbol = &g_array_index(symbols, Elf64_Sym, i);
            g_autofree char *own =
                reader_string(&reader, virt_add(strings, symbol->st_name), SYMBOL_NAME_MAX);
            if (own)
                symbol_drop_lto_suffix(own);
            if (symbol->st_shndx != SHN_UNDEF && g_strcmp0(own, name) == 0)
                return virt(symbol->st_value);
        }
    }
    return virt(0);
}
