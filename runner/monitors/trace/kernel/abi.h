/* Where the guest's architecture keeps arguments, as members of its struct pt_regs. */
#pragma once

#define ABI_REGISTER_ARGS 6

// clang-format off
#define ABI_CALL_REGISTERS {"di", "si", "dx", "cx", "r8", "r9"}
#define ABI_SYSCALL_REGISTERS {"di", "si", "dx", "r10", "r8", "r9"}
#define ABI_SYSCALL32_REGISTERS {"bx", "cx", "dx", "si", "di", "bp"}
/* The 32-bit clone() takes its last two arguments the other way round. */
#define ABI_CLONE32_REGISTERS {"bx", "cx", "dx", "di", "si", "bp"}
// clang-format on
#define ABI_RETURN_REGISTER "ax"
#define ABI_STACK_REGISTER "sp"

/* The functions that take a system call's registers are named by one of these and "sys_NAME". */
#define ABI_SYSCALL_PREFIX "__x64_"
#define ABI_SYSCALL32_PREFIX "__ia32_"
#define ABI_COMPAT_SYSCALL32_PREFIX "__ia32_compat_"

/* What the kernel puts around NAME where a 32-bit call has an implementation of its own, because it
 * takes 64-bit numbers in halves or a 32-bit time. */
#define ABI_SPLIT_SYSCALL_START "sys_ia32_"
#define ABI_TIME32_SYSCALL_END "_time32"
/* It takes a struct in place of mmap()'s arguments, so it is not the same call. */
#define ABI_OLD_MMAP "sys_ia32_mmap"

/* How far into a function ftrace's call may lie: after a landing pad for indirect branches. */
#define ABI_MAX_FTRACE_OFFSET 4
