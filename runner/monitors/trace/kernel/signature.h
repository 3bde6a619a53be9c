/* What a function or a tracepoint is given, and where a BPF program finds it. */
#pragma once

#include "runner/machine/agent/agent.h"
#include "runner/monitors/trace/kernel/functions.h"

typedef struct {
    char *name;
    ValueType type;
    guint32 type_id;      /* in the BTF, or 0 */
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

/* Never NULL: a function that the kernel does not describe has a signature that is not known. */
Signature *signature_of_function(Target *target, const Function *function);

/* Where the kernel lacks the tracepoint, the error is HOST_ERROR_MISSING, with near names. */
Signature *signature_of_raw_tracepoint(Target *target, const char *event, GError **error);
Signature *signature_of_tracepoint(Target *target, Agent *agent, const PolicyPlace *place,
                                   GError **error);
void signature_free(Signature *signature);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Signature, signature_free)

/* How to fetch the argument that @arg describes, or with @is_result the return value. Free the
 * name in @out with g_free(). Errors are RUNNER_ERROR_USAGE. */
G_GNUC_WARN_UNUSED_RESULT
gboolean signature_bind(const Signature *signature, const struct btf *btf, const PolicyArg *arg,
                        gboolean is_result, Parameter *out, GError **error);
