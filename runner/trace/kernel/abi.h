/* Where the guest's architecture keeps arguments, as members of its struct pt_regs. */
#pragma once

#define ABI_REGISTER_ARGS 6

// clang-format off
#define ABI_CALL_REGISTERS {"di", "si", "dx", "cx", "r8", "r9"}
#define ABI_SYSCALL_REGISTERS {"di", "si", "dx", "r10", "r8", "r9"}
// clang-format on
#define ABI_RETURN_REGISTER "ax"
#define ABI_STACK_REGISTER "sp"

/* Of the function that takes a system call's registers. */
#define ABI_SYSCALL_PREFIX "__x64_"

/* How far into a function ftrace's call may lie: after a landing pad for indirect branches. */
#define ABI_MAX_FTRACE_OFFSET 4
