/* The kernel's functions that can be probed. */
#pragma once

#include "host/kernel/reader.h"
#include "host/trace/signature.h"

typedef struct {
    const char *pattern; /* a name, or a glob */
    const char *regex;   /* that the name must match too, or NULL */
    /* Whether it names system calls, as "sys_openat". Unless that is given, it may. */
    gboolean syscall, syscall_given;
    gboolean merge_aliases; /* a function with several names that match is found once */
} FunctionQuery;

typedef struct {
    const char *name;   /* as the query would spell it: without the prefix of a system call */
    const char *symbol; /* both belong to the target */
    VirtAddr addr;
    gboolean is_entry_point; /* of a system call */
    gboolean is_syscall;     /* and the query means that call's arguments */
} Function;

typedef struct FunctionIndex FunctionIndex;

/* Reads the kernel's memory. */
FunctionIndex *function_index_new(Target *target, GError **error);
void function_index_free(FunctionIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionIndex, function_index_free)

/* Whether the kernel has ftrace's call at the start of its functions, as fprobe needs. */
gboolean function_index_has_ftrace(const FunctionIndex *index);

/* The Functions that @query stands for. If there are none, the error is
 * HOST_ERROR_MISSING, and gives the reason or near names. */
GArray *function_index_find(const FunctionIndex *index, const FunctionQuery *query, GError **error);

/* Never NULL: a function that the kernel does not describe has a signature that is not known. */
Signature *signature_of_function(Target *target, const Function *function);
