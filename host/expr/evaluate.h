/* What the evaluator's files share. As with a Reader, the first failure is remembered, and what
 * is computed after it is harmless and ignored. */
#pragma once

#include "host/expr/syntax.h"
#include "host/kernel/reader.h"

struct ExprScope {
    Target *target;
    BpfView *bpf;            /* NULL if the kernel has no BPF */
    char *root;              /* as an absolute path from the mount */
    GPtrArray *symbol_names; /* use scope_symbol_names() */
};

typedef struct {
    Types *types; /* NULL for the kernel's: use types_of() */
    guint32 type;
    gboolean in_memory;
    guint64 bits; /* the address if @in_memory, otherwise the value itself */
    guint8 bit_offset, bit_size;
    const char *untyped; /* the name of a symbol whose type is unknown */
} Operand;

typedef struct {
    ExprScope *scope;
    TypeSources *sources;
    Types *types; /* the kernel's */
    Reader reader;
    gboolean types_only; /* every read gives zero */
    guint cpu;           /* whose copy of a per-CPU variable is meant */
    gboolean used_cpu;
    GArray *reads;  /* ExprRead, or NULL */
    gboolean quiet; /* nobody will see the message of a failure */
} Evaluation;

static inline Types *types_of(const Evaluation *eval, Operand value)
{
    return value.types ? value.types : eval->types;
}

Operand evaluate(Evaluation *eval, const ExprNode *node);

/* operand.c */
Operand evaluate_fail(Evaluation *eval, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Fails with "@what "@word"", and a suggestion from @candidates if one is near. */
Operand evaluate_unknown(Evaluation *eval, const char *what, const char *word,
                         const GPtrArray *candidates);

/* An empty array for evaluate_unknown(), which borrows the strings that are added to it. */
static inline GPtrArray *candidates_new(void)
{
    return g_ptr_array_new_null_terminated(1, NULL, TRUE);
}

/* Fails with "@what, not" and the type of @value. */
Operand evaluate_mismatch(Evaluation *eval, const char *what, Operand value);

/* Fails, for a @symbol whose type is unknown. */
Operand evaluate_untyped(Evaluation *eval, const char *symbol);

/* Fails if @value is of a struct that is only declared. */
void evaluate_check_defined(Evaluation *eval, Operand value);

guint64 operand_size(const Evaluation *eval, Operand value);

/* @types may be NULL, as in an Operand. */
Operand operand_at(Types *types, guint32 type, guint64 address);
Operand operand_integer(Evaluation *eval, guint64 number, gboolean is_signed);
Operand operand_pointer(Evaluation *eval, Types *types, guint32 pointee, guint64 address);

/* Copies bytes from the kernel or from an arena. */
void evaluate_read(Evaluation *eval, guint64 address, void *out, size_t size);

/* Reads an integer or a pointer, extending its sign. An array gives its address. */
guint64 operand_load(Evaluation *eval, Operand value);

/* The member @name of @value, or of what it points to. */
Operand operand_member(Evaluation *eval, Operand value, const char *name);
Operand operand_dereference(Evaluation *eval, Operand value);
Operand operand_index(Evaluation *eval, Operand value, Operand index);

/* operators.c */
Operand apply_unary(Evaluation *eval, const ExprNode *node, Operand operand);
Operand apply_cast(Evaluation *eval, const ExprNode *node, Operand operand);
Operand apply_binary(Evaluation *eval, const char *symbol, Operand left, Operand right);

/* functions.c. They call evaluate() themselves, since sizeof() and per_cpu() change how. */
Operand evaluate_call(Evaluation *eval, const ExprNode *node);
void function_names(GPtrArray *names);

/* names.c */
Operand evaluate_name(Evaluation *eval, const char *name);

/* Every symbol that an expression can name. They belong to @scope. */
const GPtrArray *scope_symbol_names(ExprScope *scope);

/* The BpfGlobals that an expression can name. Never NULL. Free with g_ptr_array_unref(). */
GPtrArray *scope_bpf_globals(ExprScope *scope);
