/* C expressions over a kernel's memory, typed by its BTF and that of its modules and BPF objects:
 * rq(1).curr->comm. docs/debugging.md describes the language. */
#pragma once

#include "host/btf/value.h"
#include "host/kernel/target.h"

#define EXPR_LENGTH_MAX 4096
#define EXPR_DEPTH_MAX 64
#define EXPR_VALUE_MAX 1048576 /* bytes */

/* A mistake in the expression. What cannot be read is a HOST_ERROR instead. */
#define EXPR_ERROR (g_quark_from_static_string("coldread-expr-error"))
enum { EXPR_ERROR_INVALID };

/* What names mean. It keeps only types from the guest's memory, so one serves every freeze. */
typedef struct ExprScope ExprScope;

/* Borrows @target. cgroup("web") starts from @root, which is relative to the mount, or NULL. */
ExprScope *expr_scope_new(Target *target, const char *root);
void expr_scope_free(ExprScope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ExprScope, expr_scope_free)

typedef struct {
    TypedValue typed;
    gboolean in_memory;
    VirtAddr addr; /* if @in_memory */
} ExprValue;

typedef struct {
    struct TypeSources *sources; /* owns @types */
    const Types *types;
    guint32 type;
    /* The expression leaves the CPU open, and so has a value for each. */
    gboolean per_cpu;
    GArray *values; /* ExprValue */
} ExprResult;

/* The guest must be frozen. Messages hold parts of @text and names from the BTF, unescaped. */
ExprResult *expr_evaluate(ExprScope *scope, const char *text, GError **error);

/* Memory that an expression has read, at the address through which the kernel writes it. */
typedef struct {
    VirtAddr addr;
    guint64 size_bytes;
    gboolean is_result; /* it holds the value itself, and nothing else */
} ExprRead;

/* Like expr_evaluate(), and adds ExprReads to @reads, also if it fails. What task(), cgroup() and
 * map() read in their search is left out. With no @error, it wastes no time on suggestions. */
ExprResult *expr_evaluate_reads(ExprScope *scope, const char *text, GArray *reads, GError **error);

/* The type of an expression, or the type that @text names, with no values. */
ExprResult *expr_type(ExprScope *scope, const char *text, GError **error);

void expr_result_free(ExprResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ExprResult, expr_result_free)

/* The words that the name at the end of @text could become, sorted. The name begins at offset
 * @start. Never NULL; free with g_strfreev(). */
char **expr_complete(ExprScope *scope, const char *text, size_t *start);
