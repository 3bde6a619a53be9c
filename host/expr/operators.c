/* Arithmetic is always done in 64 bits, and is unsigned if either operand is a pointer or an
 * unsigned number of that size. */
#include "host/expr/evaluate.h"

static gboolean promotes_to_signed(const Evaluation *eval, Operand value)
{
    return !type_has_elements(types_of(eval, value), value.type) &&
           (type_is_signed(types_of(eval, value), value.type) ||
            type_size(types_of(eval, value), value.type) < 8);
}

Operand apply_unary(Evaluation *eval, const ExprNode *node, Operand operand)
{
    switch (node->text[0]) {
    case '*':
        return operand_dereference(eval, operand);
    case '&':
        if (!operand.in_memory || operand.bit_size)
            return evaluate_fail(eval, "column %u: this value has no address", node->column);
        return operand_pointer(eval, operand.types, operand.type, operand.bits);
    case '!':
        return operand_integer(eval, !operand_load(eval, operand), TRUE);
    default: {
        guint64 bits = operand_load(eval, operand);
        return operand_integer(eval, node->text[0] == '-' ? -bits : ~bits,
                               promotes_to_signed(eval, operand));
    }
    }
}

Operand apply_cast(Evaluation *eval, const ExprNode *node, Operand operand)
{
    guint32 type = node->number;
    gboolean scalar =
        type_is_integer(node->types, type) || type_kind(node->types, type) == BTF_KIND_PTR;
    if (scalar && !operand.untyped) {
        guint64 bits = operand_load(eval, operand);
        return (Operand){.types = node->types,
                         .type = type,
                         .bits = type_is_bool(node->types, type) ? bits != 0 : bits};
    }
    if (!operand.in_memory || operand.bit_size)
        return evaluate_fail(eval,
                             "column %u: only an object in memory can be cast to this type; "
                             "for an address, write *(TYPE *)ADDRESS",
                             node->column);
    return operand_at(node->types, type, operand.bits);
}

static Operand repeat(Evaluation *eval, Operand first, guint64 count)
{
    if (!first.in_memory || first.bit_size || type_size(types_of(eval, first), first.type) == 0)
        return evaluate_mismatch(eval, "@ needs an object in memory on its left", first);
    if ((count == 0 && !eval->types_only) || count > EXPR_VALUE_MAX)
        return evaluate_fail(eval, "@ takes a count from 1 to %d", EXPR_VALUE_MAX);
    return operand_at(first.types, type_array_of(types_of(eval, first), first.type, count),
                      first.bits);
}

static Operand add_to_pointer(Evaluation *eval, char sign, Operand pointer, Operand other)
{
    guint32 element = type_element(types_of(eval, pointer), pointer.type);
    guint64 stride = MAX(type_size(types_of(eval, pointer), element), 1);
    guint64 address = operand_load(eval, pointer), number = operand_load(eval, other);
    if (!type_has_elements(types_of(eval, other), other.type))
        return operand_pointer(eval, pointer.types, element,
                               address + (sign == '-' ? -number : number) * stride);
    if (sign == '+')
        return evaluate_fail(eval, "two pointers cannot be added");
    return operand_integer(eval, (gint64)(address - number) / (gint64)stride, TRUE);
}

static guint64 divide(Evaluation *eval, char symbol, guint64 a, guint64 b, gboolean is_signed)
{
    if (b == 0)
        return eval->types_only ? 0 : evaluate_fail(eval, "division by zero").bits;
    if (!is_signed)
        return symbol == '/' ? a / b : a % b;
    /* The most negative number over -1 would trap. */
    if ((gint64)b == -1)
        return symbol == '/' ? -a : 0;
    return symbol == '/' ? (gint64)a / (gint64)b : (gint64)a % (gint64)b;
}

static guint64 shift(Evaluation *eval, char symbol, guint64 a, guint64 b, gboolean is_signed)
{
    if (b > 63)
        return evaluate_fail(eval, "a shift must be by 0 to 63 bits").bits;
    if (symbol == '<')
        return a << b;
    return is_signed ? (guint64)((gint64)a >> b) : a >> b;
}

static gboolean compare(const char *symbol, guint64 a, guint64 b, gboolean is_signed)
{
    if (a == b)
        return symbol[0] != '!' && symbol[1] == '=';
    gboolean less = is_signed ? (gint64)a < (gint64)b : a < b;
    return symbol[0] == '!' || symbol[0] == (less ? '<' : '>');
}

Operand apply_binary(Evaluation *eval, const char *symbol, Operand left, Operand right)
{
    if (symbol[0] == '@')
        return repeat(eval, left, operand_load(eval, right));
    if ((symbol[0] == '+' || symbol[0] == '-') &&
        type_has_elements(types_of(eval, left), left.type))
        return add_to_pointer(eval, symbol[0], left, right);
    if (symbol[0] == '+' && type_has_elements(types_of(eval, right), right.type))
        return add_to_pointer(eval, '+', right, left);

    guint64 a = operand_load(eval, left), b = operand_load(eval, right);
    gboolean left_signed = promotes_to_signed(eval, left);
    gboolean is_signed = left_signed && promotes_to_signed(eval, right);
    switch (symbol[0]) {
    case '+':
        return operand_integer(eval, a + b, is_signed);
    case '-':
        return operand_integer(eval, a - b, is_signed);
    case '*':
        return operand_integer(eval, a * b, is_signed);
    case '&':
        return operand_integer(eval, a & b, is_signed);
    case '|':
        return operand_integer(eval, a | b, is_signed);
    case '^':
        return operand_integer(eval, a ^ b, is_signed);
    case '/':
    case '%':
        return operand_integer(eval, divide(eval, symbol[0], a, b, is_signed), is_signed);
    default:
        if (g_str_equal(symbol, "<<") || g_str_equal(symbol, ">>"))
            return operand_integer(eval, shift(eval, symbol[0], a, b, left_signed), left_signed);
        return operand_integer(eval, compare(symbol, a, b, is_signed), TRUE);
    }
}
