/* An object calls a kfunc whose prototype has changed through several weak declarations, NAME___old
 * and NAME___new, of which the one that suits the kernel is resolved. This writes the result into
 * the instructions. */
#include "guest/schedulers/loader/old_libbpf/old_libbpf.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KNOWN_FROM 3 /* libbpf's minor version */
#define DEPTH_MAX 16
#define NAME_BYTES 256

/* Of @name without its last ___suffix. */
static size_t essential_length(const char *name)
{
    size_t length = strlen(name);
    for (size_t end = length >= 5 ? length - 4 : 0; end > 0; end--)
        if (name[end - 1] != '_' && strncmp(name + end, "___", 3) == 0 && name[end + 3] != '_')
            return end;
    return length;
}

bool kfuncs_need_kernel_types(const Image *image)
{
    const Elf64_Sym *symbol;
    for (size_t i = 1; libbpf_is_before(KNOWN_FROM) && (symbol = image_symbol_at(image, i)); i++) {
        const char *name = image_symbol_name(image, symbol);
        if (symbol->st_shndx == SHN_UNDEF && name[essential_length(name)])
            return true;
    }
    return false;
}

static int kind_of(const struct btf_type *type)
{
    return btf_is_enum64(type) ? BTF_KIND_ENUM : btf_kind(type);
}

/* As libbpf has it, only the kinds of the types count, and not their names or sizes. */
static bool are_compatible(const struct btf *own, __u32 own_id, const struct btf *kernel,
                           __u32 kernel_id, unsigned depth)
{
    const struct btf_type *ours = type_of(own, own_id), *theirs = type_of(kernel, kernel_id);
    if (kind_of(ours) != kind_of(theirs) || depth == DEPTH_MAX)
        return false;
    if (btf_is_func_proto(ours)) {
        if (btf_vlen(ours) != btf_vlen(theirs))
            return false;
        for (unsigned i = 0; i < btf_vlen(ours); i++)
            if (!are_compatible(own, btf_params(ours)[i].type, kernel, btf_params(theirs)[i].type,
                                depth + 1))
                return false;
    }
    return !(btf_is_func_proto(ours) || btf_is_ptr(ours)) ||
           are_compatible(own, ours->type, kernel, theirs->type, depth + 1);
}

typedef struct {
    const Elf64_Sym *symbol;
    int id; /* in the kernel's BTF. The verifier takes 0 in code that it finds dead. */
} Kfunc;

static bool write_id(const Reference *reference, void *data)
{
    const Kfunc *kfunc = data;
    struct bpf_insn *insn = reference->insn;
    if (reference->symbol != kfunc->symbol || !insn)
        return false;
    insn->imm = kfunc->id;
    insn->off = 0;
    if (insn->code == (BPF_JMP | BPF_CALL)) {
        insn->src_reg = BPF_PSEUDO_KFUNC_CALL;
    } else {
        insn->src_reg = kfunc->id ? BPF_PSEUDO_BTF_ID : 0;
        insn[1].imm = 0;
    }
    return true;
}

/* libbpf still looks the symbol up, so it becomes a weak one that no kernel has. */
static void hide(Image *image, Elf64_Sym *symbol, __u32 function_id)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%s___settled", image_symbol_name(image, symbol));
    int name_offset = btf__add_str(image->btf, name);
    if (name_offset < 0)
        return;
    ((struct btf_type *)btf__type_by_id(image->btf, function_id))->name_off = name_offset;
    image_rename_symbol(image, symbol, name);
    symbol->st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol->st_info));
}

/* A function that is not in the kernel's image, or must be there and does not fit, is left to
 * libbpf, which looks in modules and reports the error. */
void kfuncs_resolve(Image *image, const struct btf *kernel)
{
    Elf64_Sym *symbol;
    for (size_t i = 1; libbpf_is_before(KNOWN_FROM) && (symbol = image_symbol_at(image, i)); i++) {
        const char *name = image_symbol_name(image, symbol);
        bool is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK;
        size_t length = essential_length(name);
        if (symbol->st_shndx != SHN_UNDEF || (!is_weak && !name[length]))
            continue;
        char essential[NAME_BYTES];
        snprintf(essential, sizeof essential, "%.*s", (int)length, name);
        int own_id = btf__find_by_name_kind(image->btf, name, BTF_KIND_FUNC);
        int id = own_id > 0 ? btf__find_by_name_kind(kernel, essential, BTF_KIND_FUNC) : -1;
        if (id <= 0)
            continue;
        bool fits = are_compatible(image->btf, btf__type_by_id(image->btf, own_id)->type, kernel,
                                   btf__type_by_id(kernel, id)->type, 0);
        if (!fits && !is_weak)
            continue;
        image_settle(image, write_id, &(Kfunc){.symbol = symbol, .id = fits ? id : 0});
        hide(image, symbol, own_id);
    }
}
