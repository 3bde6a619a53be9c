/* What it cost the verifier to accept each loaded program. */
#pragma once

#include "host/bpf/view.h"

/* The kernel's BPF_COMPLEXITY_LIMIT_INSNS, a macro that BTF does not record. It has not changed
 * since Linux 5.2. */
#define VERIFIER_INSTRUCTIONS_MAX 1000000

typedef struct {
    guint32 id;
    char *name;           /* whole, and cut down to the characters of a C identifier */
    guint32 instructions; /* that the verifier went through, on all paths */
    guint64 started_ns;   /* on CLOCK_BOOTTIME, as the verifier began */
} VerifiedProgram;

/* The VerifiedPrograms whose id is above @after_id, in order of id. Free with g_array_unref(). */
GArray *bpf_verified_programs(BpfView *view, guint32 after_id, GError **error);
