#include "host/expr/evaluate.h"

/* The operand of a node that follows a pointer. */
static Operand evaluate_base(Evaluation *eval, const ExprNode *node)
{
    Operand base = evaluate(eval, node->operands[0]);
    const ExprNode *operand = node->operands[0];
    gboolean named = operand->kind == NODE_MEMBER || operand->kind == NODE_NAME;
    if (named && !eval->types_only && type_kind(types_of(eval, base), base.type) == BTF_KIND_PTR &&
        operand_load(eval, base) == 0)
        reader_fail(&eval->reader, HOST_ERROR_FAULT, "%s is a NULL pointer", operand->text);
    return base;
}

/* && and || evaluate their right side only if it counts. */
static Operand evaluate_binary(Evaluation *eval, const ExprNode *node)
{
    Operand left = evaluate(eval, node->operands[0]);
    if (!g_str_equal(node->text, "&&") && !g_str_equal(node->text, "||"))
        return apply_binary(eval, node->text, left, evaluate(eval, node->operands[1]));
    gboolean truth = operand_load(eval, left) != 0;
    if (truth == (node->text[0] == '&'))
        truth = operand_load(eval, evaluate(eval, node->operands[1])) != 0;
    return operand_integer(eval, truth, TRUE);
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
        return apply_cast(eval, node, evaluate(eval, node->operands[0]));
    case NODE_UNARY:
        return apply_unary(eval, node, evaluate(eval, node->operands[0]));
    case NODE_BINARY:
        return evaluate_binary(eval, node);
    case NODE_STRING:
        return evaluate_fail(eval, "column %u: only cgroup() and map() take a string",
                             node->column);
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
    if (type_kind(types_of(eval, value), value.type) == BTF_KIND_FUNC_PROTO)
        value = operand_pointer(eval, value.types, value.type, value.bits);
    /* Nothing tells how long a flexible array is. */
    if (type_kind(types_of(eval, value), value.type) == BTF_KIND_ARRAY &&
        type_length(types_of(eval, value), value.type) == 0)
        value = operand_pointer(eval, value.types, type_element(types_of(eval, value), value.type),
                                value.bits);
    guint64 size = operand_size(eval, value);
    evaluate_check_defined(eval, value);
    if (size == 0 && !type_is_composite(types_of(eval, value), value.type))
        evaluate_mismatch(eval, "expected a value of a complete type", value);
    if (size > EXPR_VALUE_MAX)
        evaluate_fail(eval, "the value has %" G_GUINT64_FORMAT " bytes; the limit is %d", size,
                      EXPR_VALUE_MAX);
    if (eval->reader.error)
        return;
    void *bytes = g_malloc0(MAX(size, sizeof value.bits));
    if (value.in_memory)
        evaluate_read(eval, value.bits, bytes, size);
    else
        memcpy(bytes, &value.bits, sizeof value.bits);
    if (value.in_memory && !value.bit_size && eval->reads && !eval->reader.error)
        g_array_index(eval->reads, ExprRead, eval->reads->len - 1).is_result = TRUE;
    ExprValue copy = {
        .typed = {.types = types_of(eval, value),
                  .type_id = value.type,
                  .bytes = bytes,
                  .size = size,
                  .bit_offset = value.bit_offset,
                  .bit_size = value.bit_size},
        .in_memory = value.in_memory,
        .addr = virt(value.in_memory ? value.bits : 0),
    };
    g_array_append_val(result->values, copy);
    result->types = types_of(eval, value);
    result->type = value.type;
}

static ExprResult *run(ExprScope *scope, const char *text, gboolean types_only, GArray *reads,
                       GError **error)
{
    TypeSources *sources = type_sources_new(scope->target->types, scope->bpf, error);
    if (!sources)
        return NULL;
    g_autoptr(ExprResult) result = g_new0(ExprResult, 1);
    result->sources = sources;
    result->values = g_array_new(FALSE, FALSE, sizeof(ExprValue));
    g_array_set_clear_func(result->values, value_clear);
    g_autoptr(ExprNode) node = syntax_parse(sources, text, error);
    if (!node)
        return NULL;
    Evaluation eval = {.scope = scope,
                       .sources = sources,
                       .types = type_sources_kernel(sources),
                       .reader = {.target = scope->target},
                       .types_only = types_only,
                       .reads = reads,
                       .quiet = !error};
    if (types_only) {
        Operand value = node->kind == NODE_TYPE
                            ? (Operand){.types = node->types, .type = node->number}
                            : evaluate(&eval, node);
        if (value.untyped)
            evaluate_untyped(&eval, value.untyped);
        result->types = types_of(&eval, value);
        result->type = value.type;
    } else {
        do
            add_value(&eval, evaluate(&eval, node), result);
        while (eval.used_cpu && !eval.reader.error && ++eval.cpu < scope->target->cpu_count);
        if (eval.reader.error && eval.used_cpu && eval.reader.error->domain == HOST_ERROR)
            g_prefix_error(&eval.reader.error, "on CPU %u: ", eval.cpu);
        result->per_cpu = eval.used_cpu;
    }
    return reader_check(&eval.reader, error) ? g_steal_pointer(&result) : NULL;
}

ExprResult *expr_evaluate(ExprScope *scope, const char *text, GError **error)
{
    return run(scope, text, FALSE, NULL, error);
}

ExprResult *expr_evaluate_reads(ExprScope *scope, const char *text, GArray *reads, GError **error)
{
    return run(scope, text, FALSE, reads, error);
}

ExprResult *expr_type(ExprScope *scope, const char *text, GError **error)
{
    return run(scope, text, TRUE, NULL, error);
}

void expr_result_free(ExprResult *result)
{
    g_array_unref(result->values);
    type_sources_free(result->sources);
    g_free(result);
}
