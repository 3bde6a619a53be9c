/* Makes, loads and takes apart operands, or says why that cannot be done. */
#include "host/expr/evaluate.h"

#include "host/base/suggest.h"
#include "host/bpf/arena.h"

Operand evaluate_fail(Evaluation *eval, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!eval->reader.error)
        eval->reader.error = g_error_new_valist(EXPR_ERROR, EXPR_ERROR_INVALID, format, arguments);
    va_end(arguments);
    return (Operand){0};
}

Operand evaluate_unknown(Evaluation *eval, const char *what, const char *word,
                         const GPtrArray *candidates)
{
    if (eval->reader.error)
        return (Operand){0};
    g_autofree char *hint =
        eval->quiet ? g_strdup("") : suggest(word, (const char *const *)candidates->pdata, NULL);
    return evaluate_fail(eval, "%s \"%s\"%s", what, word, hint);
}

Operand evaluate_untyped(Evaluation *eval, const char *symbol)
{
    return evaluate_fail(
        eval,
        "the BTF gives no type for %s, and it is not among the globals whose types "
        "coldread knows; cast it, as in (int)%s or (struct NAME)%s",
        symbol, symbol, symbol);
}

Operand evaluate_mismatch(Evaluation *eval, const char *what, Operand value)
{
    if (value.untyped)
        return evaluate_untyped(eval, value.untyped);
    g_autofree char *name = type_spell(types_of(eval, value), value.type);
    return evaluate_fail(eval, "%s, not %s", what, name);
}

void evaluate_check_defined(Evaluation *eval, Operand value)
{
    if (type_kind(types_of(eval, value), value.type) != BTF_KIND_FWD)
        return;
    g_autofree char *name = type_spell(types_of(eval, value), value.type);
    evaluate_fail(eval, "the BTF has the name of %s, but not its members", name);
}

Operand operand_at(Types *types, guint32 type, guint64 address)
{
    return (Operand){.types = types, .type = type, .in_memory = TRUE, .bits = address};
}

Operand operand_integer(Evaluation *eval, guint64 number, gboolean is_signed)
{
    return (Operand){.type = types_find_integer(eval->types, sizeof number, is_signed),
                     .bits = number};
}

Operand operand_pointer(Evaluation *eval, Types *types, guint32 pointee, guint64 address)
{
    Operand pointer = {.types = types, .bits = address};
    pointer.type = type_pointer_to(types_of(eval, pointer), pointee);
    return pointer;
}

void evaluate_read(Evaluation *eval, guint64 address, void *out, size_t size)
{
    BpfView *bpf = eval->scope->bpf;
    if (!bpf || eval->reader.error)
        reader_bytes(&eval->reader, virt(address), out, size);
    else if (!bpf_memory_read(bpf, virt(address), out, size, &eval->reader.error))
        memset(out, 0, size);
    if (!eval->reads || eval->reader.error)
        return;
    ExprRead read = {.addr = bpf ? bpf_memory_kernel_address(bpf, virt(address)) : virt(address),
                     .size_bytes = size};
    g_array_append_val(eval->reads, read);
}

guint64 operand_size(const Evaluation *eval, Operand value)
{
    return value.bit_size ? (value.bit_offset + value.bit_size + 7u) / 8
                          : type_size(types_of(eval, value), value.type);
}

guint64 operand_load(Evaluation *eval, Operand value)
{
    int kind = type_kind(types_of(eval, value), value.type);
    if (kind == BTF_KIND_ARRAY)
        return value.bits;
    guint64 size = operand_size(eval, value);
    if ((kind != BTF_KIND_PTR && !type_is_integer(types_of(eval, value), value.type)) || size > 8)
        return evaluate_mismatch(eval, "expected a number or a pointer", value).bits;
    guint64 bits = value.in_memory ? 0 : value.bits;
    if (value.in_memory && !eval->types_only)
        evaluate_read(eval, value.bits, &bits, size);
    guint unused = 64 - (value.bit_size ? value.bit_size : size * 8);
    bits = bits >> value.bit_offset << unused;
    return type_is_signed(types_of(eval, value), value.type) ? (guint64)((gint64)bits >> unused)
                                                             : bits >> unused;
}

/* A BPF object's own idea of a kernel's struct may have any layout, since the loader corrects the
 * program's offsets. So outside an arena, the kernel's struct of that name counts. */
static Operand follow_bpf_pointer(Evaluation *eval, Operand pointee)
{
    VirtAddr in_arena = bpf_arena_pointer(eval->scope->bpf, pointee.bits);
    if (in_arena.value)
        return operand_at(pointee.types, pointee.type, in_arena.value);
    int kind = type_kind(pointee.types, pointee.type);
    g_auto(GStrv) name_and_flavour = g_strsplit(type_name(pointee.types, pointee.type), "___", 2);
    guint32 kernels = name_and_flavour[0] && (kind == BTF_KIND_STRUCT || kind == BTF_KIND_FWD)
                          ? types_find(eval->types, BTF_KIND_STRUCT, name_and_flavour[0])
                          : 0;
    return kernels ? operand_at(NULL, kernels, pointee.bits) : pointee;
}

Operand operand_dereference(Evaluation *eval, Operand value)
{
    if (!type_has_elements(types_of(eval, value), value.type))
        return evaluate_mismatch(eval, "expected a pointer or an array", value);
    guint32 element = type_element(types_of(eval, value), value.type);
    if (!type_resolve(types_of(eval, value), element))
        return evaluate_fail(eval, "cannot follow a void *; cast it to another pointer type");
    Operand pointee = operand_at(value.types, element, operand_load(eval, value));
    gboolean is_bpf_pointer =
        type_kind(types_of(eval, value), value.type) == BTF_KIND_PTR &&
        types_are_apart_from(types_of(eval, value), eval->scope->target->types);
    return is_bpf_pointer ? follow_bpf_pointer(eval, pointee) : pointee;
}

Operand operand_member(Evaluation *eval, Operand value, const char *name)
{
    if (type_has_elements(types_of(eval, value), value.type))
        value = operand_dereference(eval, value);
    evaluate_check_defined(eval, value);
    if (!type_is_composite(types_of(eval, value), value.type)) {
        g_autofree char *what = g_strdup_printf("\"%s\" needs a struct or union", name);
        return evaluate_mismatch(eval, what, value);
    }
    TypeMember member;
    if (type_find_member(types_of(eval, value), value.type, name, &member))
        return (Operand){.types = value.types,
                         .type = member.type,
                         .in_memory = TRUE,
                         .bits = value.bits + member.bit_offset / 8,
                         .bit_offset = member.bit_size ? member.bit_offset % 8 : 0,
                         .bit_size = member.bit_size};
    g_autoptr(GArray) members = type_members(types_of(eval, value), value.type);
    g_autoptr(GPtrArray) names = candidates_new();
    for (guint i = 0; i < members->len; i++)
        g_ptr_array_add(names, (char *)g_array_index(members, TypeMember, i).name);
    g_autofree char *type = type_spell(types_of(eval, value), value.type);
    g_autofree char *what = g_strdup_printf("%s has no member", type);
    return evaluate_unknown(eval, what, name, names);
}

Operand operand_index(Evaluation *eval, Operand value, Operand index)
{
    if (!type_is_integer(types_of(eval, index), index.type))
        return evaluate_mismatch(eval, "an index must be a number", index);
    guint64 number = operand_load(eval, index);
    guint32 length = type_length(types_of(eval, value), value.type);
    if (length > 0 && number >= length)
        return evaluate_fail(eval, "index %" G_GINT64_FORMAT " is outside an array of %u",
                             (gint64)number, length);
    Operand first = operand_dereference(eval, value);
    return operand_at(first.types, first.type,
                      first.bits + number * type_size(types_of(eval, first), first.type));
}
