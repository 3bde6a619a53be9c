#include "runner/monitors/sched/object.h"
#include "guest/schedulers/conventions.h"
#include "host/btf/types.h"
#include "kernels/image/elf.h"
#include "runner/base/error.h"

#include <linux/bpf.h>

#define NAMES_SHOWN 12

static GArray *section_variables(const Types *types, const char *section)
{
    return type_members(types, types_find(types, BTF_KIND_DATASEC, section));
}

/* Whether the map that the instruction at @offset loads goes straight to a helper that only takes
 * from it. */
static gboolean only_takes(const Elf_Data *code, guint64 offset)
{
    struct bpf_insn insn;
    for (guint64 at = offset; code->d_buf && at < code->d_size && code->d_size - at >= sizeof insn;
         at += sizeof insn) {
        memcpy(&insn, (const char *)code->d_buf + at, sizeof insn);
        if (BPF_CLASS(insn.code) == BPF_JMP || BPF_CLASS(insn.code) == BPF_JMP32)
            return insn.code == (BPF_JMP | BPF_CALL) && insn.src_reg == 0 &&
                   (insn.imm == BPF_FUNC_map_pop_elem || insn.imm == BPF_FUNC_map_peek_elem);
        if (at == offset ? insn.dst_reg != BPF_REG_1 : insn.src_reg == BPF_REG_1)
            break;
    }
    return FALSE;
}

/* Whether the programs take from the map @name, and can do nothing else with it. */
static gboolean is_only_taken_from(GBytes *file, const char *name)
{
    g_autoptr(Elf) elf = elf_file_open(file);
    gboolean taken = FALSE;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header, target, table;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_REL ||
            !gelf_getshdr(elf_getscn(elf, header.sh_info), &target) ||
            !(target.sh_flags & SHF_ALLOC) ||
            !gelf_getshdr(elf_getscn(elf, header.sh_link), &table))
            continue;
        Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        const Elf_Data *code = elf_getdata(elf_getscn(elf, header.sh_info), NULL);
        GElf_Rel reference;
        GElf_Sym symbol;
        for (int i = 0; gelf_getrel(elf_getdata(section, NULL), i, &reference); i++) {
            if (!gelf_getsym(symbols, (int)GELF_R_SYM(reference.r_info), &symbol) ||
                g_strcmp0(elf_strptr(elf, table.sh_link, symbol.st_name), name) != 0)
                continue;
            if (!code || !(target.sh_flags & SHF_EXECINSTR) ||
                !only_takes(code, reference.r_offset))
                return FALSE;
            taken = TRUE;
        }
    }
    return taken;
}

/* What only a program in user space could provide, or NULL. */
static char *find_need(const Types *types, GBytes *file)
{
    g_autoptr(GPtrArray) sections = types_names(types, BTF_KIND_DATASEC);
    for (guint i = 0; i < sections->len; i++) {
        const char *section = sections->pdata[i];
        g_autoptr(GArray) variables = section_variables(types, section);
        const TypeMember *only = variables->len == 1 ? (const TypeMember *)variables->data : NULL;
        if (only && g_str_has_prefix(section, ".rodata.") &&
            g_str_equal(section + strlen(".rodata."), only->name) &&
            type_kind(types, only->type) == BTF_KIND_ARRAY && type_length(types, only->type) == 1)
            return g_strdup_printf("size and fill the constant array %s", only->name);
    }

    g_autoptr(GArray) maps = section_variables(types, ".maps");
    for (guint i = 0; i < maps->len; i++) {
        const TypeMember *map = &g_array_index(maps, TypeMember, i);
        TypeMember kind;
        if (type_find_member(types, map->type, "type", &kind) &&
            (type_length(types, type_element(types, kind.type)) == BPF_MAP_TYPE_USER_RINGBUF ||
             is_only_taken_from(file, map->name)))
            return g_strdup_printf("feed the map %s, which its BPF programs only take from",
                                   map->name);
    }
    return NULL;
}

static gboolean is_given(const SchedulerSource *source, const char *name)
{
    for (char **argument = source->arguments; *argument; argument++)
        if (g_str_has_prefix(*argument, name) && (*argument)[strlen(name)] == '=')
            return TRUE;
    return FALSE;
}

/* A flag is an option that is off. A number may be one that the loader always works out. */
static void list_unset_constants(const SchedulerSource *source, const Types *types, GString *text)
{
    g_autoptr(GArray) constants = section_variables(types, ".rodata");
    guint count = 0;
    for (guint i = 0; i < constants->len; i++) {
        const TypeMember *constant = &g_array_index(constants, TypeMember, i);
        const char *name = constant->name;
        /* Those with a dot are a function's own, such as its format strings. */
        if (type_is_bool(types, constant->type) || strchr(name, '.') || *name == '_' ||
            convention_counts_cpus(name) || g_str_has_suffix(name, CONVENTION_DUMP_LENGTH_SUFFIX) ||
            is_given(source, name))
            continue;
        if (++count <= NAMES_SHOWN)
            g_string_append_printf(text, "%s%s", count > 1 ? ", " : "may set ", name);
    }
    if (count > NAMES_SHOWN)
        g_string_append_printf(text, " and %u more", count - NAMES_SHOWN);
    if (count)
        g_string_append(text, " (give them as NAME=VALUE)");
}

static char *describe_caveat(const SchedulerSource *source, const Types *types, GBytes *file)
{
    g_autoptr(GString) text = g_string_new(NULL);
    list_unset_constants(source, types, text);
    g_autoptr(GBytes) on_demand = elf_file_section(file, "syscall");
    if (on_demand)
        g_string_append_printf(text, "%smay run its programs of the type syscall",
                               text->len ? ", and " : "");
    return text->len ? g_strdup_printf("%s runs without its own loader, which %s", source->label,
                                       text->str)
                     : NULL;
}

static gboolean has_enumerators(const Types *types)
{
    g_autoptr(GArray) constants = section_variables(types, ".rodata");
    for (guint i = 0; i < constants->len; i++)
        if (g_str_has_prefix(g_array_index(constants, TypeMember, i).name, CONVENTION_ENUM_PREFIX))
            return TRUE;
    return FALSE;
}

gboolean object_check_loader(SchedulerSource *source, GBytes *file, GError **error)
{
    g_autoptr(GBytes) section = elf_file_section(file, ".BTF");
    /* The section need not be aligned in the file. */
    g_autoptr(GBytes) btf = g_bytes_new(g_bytes_get_data(section, NULL), g_bytes_get_size(section));
    g_autoptr(GError) damage = NULL;
    g_autoptr(Types) types = types_new(btf, &damage);
    if (!types)
        return runner_fail(error, RUNNER_ERROR_USAGE, "%s: %s", source->path, damage->message);

    if (!types_find(types, BTF_KIND_STRUCT, CONVENTION_EXIT_TYPE) && !has_enumerators(types))
        return TRUE;
    g_autofree char *need = find_need(types, file);
    if (need)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "%s needs its own loader, to %s; give that program as the scheduler",
                           source->label, need);
    source->caveat = describe_caveat(source, types, file);
    return TRUE;
}
