/* The syntax of expressions: C's, less assignment, with gdb's `first@count`. */
#pragma once

#include "host/expr/expr.h"
#include "host/expr/sources.h"

typedef enum {
    NODE_NUMBER,
    NODE_STRING, /* @text */
    NODE_NAME,   /* @text */
    NODE_TYPE,   /* @number is its id; an argument of sizeof, offsetof or container_of */
    NODE_MEMBER, /* @text of operand 0, through a pointer or not */
    NODE_INDEX,
    NODE_CALL,   /* of the function @text */
    NODE_CAST,   /* to the type whose id is @number */
    NODE_UNARY,  /* @text is the operator */
    NODE_BINARY, /* likewise */
} ExprNodeKind;

#define NODE_OPERANDS_MAX 3

typedef struct ExprNode ExprNode;
struct ExprNode {
    ExprNodeKind kind;
    guint column; /* from 1 */
    guint height; /* of the tree below it */
    guint64 number;
    Types *types; /* in which @number is a type's id */
    char *text;
    guint count;
    ExprNode *operands[NODE_OPERANDS_MAX];
};

/* C cannot be parsed without knowing which names are types, hence @sources. */
ExprNode *syntax_parse(TypeSources *sources, const char *text, GError **error);
void node_free(ExprNode *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ExprNode, node_free)

/* The id of a kernel's type written as in a cast, such as "struct rq *" or "u64 [4]"; 0 on failure.
 */
guint32 syntax_parse_type(TypeSources *sources, const char *text);

static inline gboolean syntax_is_name_char(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

/* Sets @error to EXPR_ERROR_INVALID and evaluates to FALSE. */
#define expr_fail(error, ...)                                                                      \
    (g_set_error(error, EXPR_ERROR, EXPR_ERROR_INVALID, __VA_ARGS__), FALSE)
