/* Makes, loads and takes apart operands, or says why that cannot be done. */
#include "host/expr/evaluate.h"

#include "host/base/suggest.h"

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
    g_autofree char *hint = suggest(word, (const char *const *)candidates->pdata, NULL);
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
    g_autofree char *name = type_spell(eval->types, value.type);
    return evaluate_fail(eval, "%s, not %s", what, name);
}

Operand operand_at(guint32 type, guint64 address)
{
    return (Operand){.type = type, .in_memory = TRUE, .bits = address};
}

Operand operand_integer(Evaluation *eval, guint64 number, gboolean is_signed)
{
    return (Operand){.type = types_find_integer(eval->types, sizeof number, is_signed),
                     .bits = number};
}

Operand operand_pointer(Evaluation *eval, guint32 pointee, guint64 address)
{
    return (Operand){.type = type_pointer_to(eval->types, pointee), .bits = address};
}

guint64 operand_size(const Evaluation *eval, Operand value)
{
    return value.bit_size ? (value.bit_offset + value.bit_size + 7u) / 8
                          : type_size(eval->types, value.type);
}

guint64 operand_load(Evaluation *eval, Operand value)
{
    int kind = type_kind(eval->types, value.type);
    if (kind == BTF_KIND_ARRAY)
        return value.bits;
    guint64 size = operand_size(eval, value);
    if ((kind != BTF_KIND_PTR && !type_is_integer(eval->types, value.type)) || size > 8)
        return evaluate_mismatch(eval, "expected a number or a pointer", value).bits;
    guint64 bits = value.in_memory ? 0 : value.bits;
    if (value.in_memory && !eval->types_only)
        reader_bytes(&eval->reader, virt(value.bits), &bits, size);
    guint unused = 64 - (value.bit_size ? value.bit_size : size * 8);
    bits = bits >> value.bit_offset << unused;
    return type_is_signed(eval->types, value.type) ? (guint64)((gint64)bits >> unused)
                                                   : bits >> unused;
}

Operand operand_dereference(Evaluation *eval, Operand value)
{
    if (!type_has_elements(eval->types, value.type))
        return evaluate_mismatch(eval, "expected a pointer or an array", value);
    guint32 element = type_element(eval->types, value.type);
    if (!type_resolve(eval->types, element))
        return evaluate_fail(eval, "cannot follow a void *; cast it to another pointer type");
    return operand_at(element, operand_load(eval, value));
}

Operand operand_member(Evaluation *eval, Operand value, const char *name)
{
    if (type_has_elements(eval->types, value.type))
        value = operand_dereference(eval, value);
    if (!type_is_composite(eval->types, value.type)) {
        g_autofree char *what = g_strdup_printf("\"%s\" needs a struct or union", name);
        return evaluate_mismatch(eval, what, value);
    }
    TypeMember member;
    if (type_find_member(eval->types, value.type, name, &member))
        return (Operand){.type = member.type,
                         .in_memory = TRUE,
                         .bits = value.bits + member.bit_offset / 8,
                         .bit_offset = member.bit_size ? member.bit_offset % 8 : 0,
                         .bit_size = member.bit_size};
    g_autoptr(GArray) members = type_members(eval->types, value.type);
    g_autoptr(GPtrArray) names = candidates_new();
    for (guint i = 0; i < members->len; i++)
        g_ptr_array_add(names, (char *)g_array_index(members, TypeMember, i).name);
    g_autofree char *type = type_spell(eval->types, value.type);
    g_autofree char *what = g_strdup_printf("%s has no member", type);
    return evaluate_unknown(eval, what, name, names);
}

Operand operand_index(Evaluation *eval, Operand value, Operand index)
{
    if (!type_is_integer(eval->types, index.type))
        return evaluate_mismatch(eval, "an index must be a number", index);
    guint64 number = operand_load(eval, index);
    guint32 length = type_length(eval->types, value.type);
    if (length > 0 && number >= length)
        return evaluate_fail(eval, "index %" G_GINT64_FORMAT " is outside an array of %u",
                             (gint64)number, length);
    Operand first = operand_dereference(eval, value);
    return operand_at(first.type, first.bits + number * type_size(eval->types, first.type));
}
