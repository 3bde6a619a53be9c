/* A system call has a function for 64-bit callers, and up to two for 32-bit ones. */
#include "host/arch/x86_64/x86_64.h"

#define PREFIX_64 "__x64_"
#define PREFIX_32 "__ia32_"

/* What the kernel puts around NAME where a 32-bit call has an implementation of its own, because it
 * takes 64-bit numbers in halves or a 32-bit time. */
#define SPLIT_START "sys_ia32_"
#define TIME32_END "_time32"

static const char *const call_registers[] = {"di", "si", "dx", "cx", "r8", "r9"};
static const char *const syscall_registers[] = {"di", "si", "dx", "r10", "r8", "r9"};
static const char *const syscall32_registers[] = {"bx", "cx", "dx", "si", "di", "bp"};
/* The 32-bit clone() takes its last two arguments the other way round. */
static const char *const clone32_registers[] = {"bx", "cx", "dx", "di", "si", "bp"};

static const char *call_of_32_bit(const char *implementation)
{
    g_autofree char *call = NULL;
    if (g_str_has_suffix(implementation, TIME32_END))
        call = g_strndup(implementation, strlen(implementation) - strlen(TIME32_END));
    /* The old mmap() takes a struct in place of the arguments, so it is not the same call. */
    else if (g_str_has_prefix(implementation, SPLIT_START) &&
             !g_str_equal(implementation, SPLIT_START "mmap"))
        call = g_strconcat("sys_", implementation + strlen(SPLIT_START), NULL);
    return call ? g_intern_string(call) : implementation;
}

static gboolean parse_syscall(const char *symbol, SyscallFunction *out)
{
    gboolean is_32_bit = g_str_has_prefix(symbol, PREFIX_32 "sys_") ||
                         g_str_has_prefix(symbol, PREFIX_32 "compat_sys_");
    if (!is_32_bit && !g_str_has_prefix(symbol, PREFIX_64 "sys_"))
        return FALSE;
    const char *name = strstr(symbol, "sys_");
    *out = (SyscallFunction){.call = is_32_bit ? call_of_32_bit(name) : name,
                             .implementation = name,
                             .registers = syscall_registers,
                             .is_32_bit = is_32_bit};
    if (is_32_bit)
        out->registers =
            g_str_equal(out->call, "sys_clone") ? clone32_registers : syscall32_registers;
    return TRUE;
}

const ArchAbi x86_64_abi = {
    .argument_registers = call_registers,
    .argument_register_count = G_N_ELEMENTS(call_registers),
    .return_register = "ax",
    .stack_register = "sp",
    .stack_arguments_offset = 8, /* past the return address */
    .max_ftrace_offset = 4,      /* past a landing pad for indirect branches */
    .syscall_prefixes = (const char *const[]){PREFIX_64, PREFIX_32, NULL},
    .parse_syscall = parse_syscall,
};
