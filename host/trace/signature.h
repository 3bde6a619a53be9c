/* What a function or a tracepoint is given, and where a BPF program finds it. */
#pragma once

#include "guest/trace/plan.h"
#include "host/btf/types.h"
#include "host/trace/value_type.h"

typedef struct {
    char *name;
    ValueType type;
    const Types *types;   /* the kernel's, or a scheduler's; or NULL */
    guint32 type_id;      /* in those, or 0 */
    TraceFetch fetch;     /* its place; its kind too, if that is not plain from @type */
    gboolean is_32_bit;   /* it is an argument of a 32-bit system call, and fills half a register */
    const char *unusable; /* why it cannot be read, or NULL */
} Parameter;

typedef struct {
    char *name;
    GArray *parameters; /* Parameter */
    Parameter result;
    gboolean is_known; /* otherwise the parameters are only the registers that may hold some */
    guint64 event_id;  /* of a tracepoint that is not raw */
} Signature;

void signature_free(Signature *signature);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Signature, signature_free)

/* Gives @parameter the type with this id in @types. */
void parameter_set_type(Parameter *parameter, const Types *types, guint32 type_id);
