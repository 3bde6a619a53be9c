/* The kernel's functions that can be probed. */
#pragma once

#include "host/kernel/reader.h"
#include "runner/scenario/policy.h"

typedef struct {
    const char *name;   /* as the policy would spell it: without the prefix of a system call */
    const char *symbol; /* both belong to the target */
    VirtAddr addr;
    gboolean is_entry_point; /* of a system call */
    gboolean is_syscall;     /* and the policy means that call's arguments */
} Function;

typedef struct FunctionIndex FunctionIndex;

/* Reads the kernel's memory. */
FunctionIndex *function_index_new(Target *target, GError **error);
void function_index_free(FunctionIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionIndex, function_index_free)

/* Whether the kernel has ftrace's call at the start of its functions, as fprobe needs. */
gboolean function_index_has_ftrace(const FunctionIndex *index);

/* The Functions that a kprobe's "call" stands for. If there are none, the error is
 * HOST_ERROR_MISSING, and gives the reason or near names. */
GArray *function_index_find(const FunctionIndex *index, const PolicyHook *hook, GError **error);
