/* System calls. Each has a function for 64-bit callers, and up to two for 32-bit ones. */
#pragma once

#include "runner/monitors/trace/kernel/signature.h"

typedef struct {
    const char *call;           /* "sys_openat", for every one of its functions */
    const char *implementation; /* the kernel's own name for it, such as "sys_futex_time32" */
    gboolean is_32_bit;
} SyscallEntry;

/* Whether @symbol is a function that takes a system call's registers. The strings of @out last as
 * long as @symbol. */
gboolean syscall_parse_symbol(const char *symbol, SyscallEntry *out);

/* Gives @signature the arguments of the call that enters at @symbol, numbered as a 64-bit caller
 * passes them. */
void syscall_describe(Signature *signature, Target *target, const char *symbol);
