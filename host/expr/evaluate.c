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

static Operand needs_cast(Evaluation *eval, const char *symbol)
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
        return needs_cast(eval, value.untyped);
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

static guint64 size_in_memory(const Evaluation *eval, Operand value)
{
    return value.bit_size ? (value.bit_offset + value.bit_size + 7u) / 8
                          : type_size(eval->types, value.type);
}

guint64 operand_load(Evaluation *eval, Operand value)
{
    int kind = type_kind(eval->types, value.type);
    if (kind == BTF_KIND_ARRAY)
        return value.bits;
    guint64 size = size_in_memory(eval, value);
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

/* The operand of a node that follows a pointer. */
static Operand evaluate_base(Evaluation *eval, const ExprNode *node)
{
    Operand base = evaluate(eval, node->operands[0]);
    const ExprNode *operand = node->operands[0];
    gboolean named = operand->kind == NODE_MEMBER || operand->kind == NODE_NAME;
    if (named && !eval->types_only && type_kind(eval->types, base.type) == BTF_KIND_PTR &&
        operand_load(eval, base) == 0)
        reader_fail(&eval->reader, HOST_ERROR_FAULT, "%s is a NULL pointer", operand->text);
    return base;
}

Operand evaluate(Evaluation *eval, const ExprNode *node)
{
    if (eval->reader.error)
        return (Operand){0};
    switch (node->kind) {
    case NODE_NUMBER:
        return operand_integer(eval, node->number, node->number <= G_MAXINT64);
    case NODE_NAME:
        return evaluate_name(eval, node->text);
    case NODE_MEMBER:
        return operand_member(eval, evaluate_base(eval, node), node->text);
    case NODE_INDEX: {
        Operand base = evaluate_base(eval, node);
        return operand_index(eval, base, evaluate(eval, node->operands[1]));
    }
    case NODE_CALL:
        return evaluate_call(eval, node);
    case NODE_CAST:
        return evaluate_cast(eval, node);
    case NODE_UNARY:
        return evaluate_unary(eval, node);
    case NODE_BINARY:
        return evaluate_binary(eval, node);
    case NODE_STRING:
        return evaluate_fail(eval, "column %u: only cgroup() takes a string", node->column);
    case NODE_TYPE:
        break;
    }
    return evaluate_fail(eval, "column %u: expected a value, not a type", node->column);
}

static void value_clear(void *value)
{
    g_free((void *)((ExprValue *)value)->typed.bytes);
}

/* Copies @value out of the guest. */
static void add_value(Evaluation *eval, Operand value, ExprResult *result)
{
    if (type_kind(eval->types, value.type) == BTF_KIND_FUNC_PROTO)
        value = operand_pointer(eval, value.type, value.bits);
    /* Nothing tells how long a flexible array is. */
    if (type_kind(eval->types, value.type) == BTF_KIND_ARRAY &&
        type_length(eval->types, value.type) == 0)
        value = operand_pointer(eval, type_element(eval->types, value.type), value.bits);
    guint64 size = size_in_memory(eval, value);
    if (size == 0 && !type_is_composite(eval->types, value.type))
        evaluate_mismatch(eval, "expected a value of a complete type", value);
    if (size > EXPR_VALUE_MAX)
        evaluate_fail(eval, "the value has %" G_GUINT64_FORMAT " bytes; the limit is %d", size,
                      EXPR_VALUE_MAX);
    if (eval->reader.error)
        return;
    void *bytes = g_malloc0(MAX(size, sizeof value.bits));
    if (value.in_memory)
        reader_bytes(&eval->reader, virt(value.bits), bytes, size);
    else
        memcpy(bytes, &value.bits, sizeof value.bits);
    ExprValue copy = {
        {eval->types, value.type, bytes, size, value.bit_offset, value.bit_size},
        value.in_memory,
        virt(value.in_memory ? value.bits : 0),
    };
    g_array_append_val(result->values, copy);
    result->type = value.type;
}

static void add_values(Evaluation *eval, const ExprNode *node, ExprResult *result)
{
    do {
        add_value(eval, evaluate(eval, node), result);
        if (eval->reader.error && eval->used_cpu && eval->reader.error->domain == HOST_ERROR)
            g_prefix_error(&eval->reader.error, "on CPU %u: ", eval->cpu);
    } while (eval->used_cpu && !eval->reader.error && ++eval->cpu < eval->scope->target->cpu_count);
    result->per_cpu = eval->used_cpu;
}

static void find_type(Evaluation *eval, const ExprNode *node, ExprResult *result)
{
    Operand value =
        node->kind == NODE_TYPE ? (Operand){.type = node->number} : evaluate(eval, node);
    if (value.untyped)
        needs_cast(eval, value.untyped);
    result->type = value.type;
}

static ExprResult *run(ExprScope *scope, const char *text, gboolean types_only, GError **error)
{
    Types *types = types_new_derived(scope->target->types, error);
    if (!types)
        return NULL;
    g_autoptr(ExprResult) result = g_new0(ExprResult, 1);
    result->types = types;
    result->values = g_array_new(FALSE, FALSE, sizeof(ExprValue));
    g_array_set_clear_func(result->values, value_clear);
    g_autoptr(ExprNode) node = syntax_parse(types, text, error);
    if (!node)
        return NULL;
    Evaluation eval = {scope, types, {scope->target}, types_only};
    (types_only ? find_type : add_values)(&eval, node, result);
    return reader_check(&eval.reader, error) ? g_steal_pointer(&result) : NULL;
}

ExprResult *expr_evaluate(ExprScope *scope, const char *text, GError **error)
{
    return run(scope, text, FALSE, error);
}

ExprResult *expr_type(ExprScope *scope, const char *text, GError **error)
{
    return run(scope, text, TRUE, error);
}

void expr_result_free(ExprResult *result)
{
    g_array_unref(result->values);
    types_free(result->types);
    g_free(result);
}
