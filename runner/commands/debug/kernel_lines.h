/* The source lines of a kernel that has a vmlinux with DWARF, from binutils' addr2line. */
#pragma once

#include "host/stacks/stacks.h"
#include "runner/machine/machine.h"

/* Gives a line to those of @frames (StackFrame) that are in the kernel's image. Each pc must be
 * just past its instruction. Returns the SourceLines, which must outlast the frames; free the array
 * with g_ptr_array_unref(). It is empty if the kernel has no vmlinux. */
GPtrArray *kernel_lines_add(const Machine *machine, GArray *frames, GError **error);
