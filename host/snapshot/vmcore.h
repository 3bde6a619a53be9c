/* A frozen guest as an ELF core, for drgn, crash and gdb. docs/debugging.md describes the file. */
#pragma once

#include "host/kernel/target.h"

typedef struct {
    const CpuRegisters *registers;
    gint32 thread; /* the number by which a debugger knows these registers */
} VmcoreCpu;

typedef struct {
    guint64 kaslr_offset;
    gboolean lacks_mappings; /* it has all of RAM, but not every virtual address of it */
} VmcoreFacts;

/* @cpus are VmcoreCpus, from CPU 0 on. The file is sparse and private to its owner, and appears
 * whole or not at all. It replaces nothing but a core that this function wrote. */
G_GNUC_WARN_UNUSED_RESULT
gboolean vmcore_write(const char *path, Target *target, const GArray *cpus, VmcoreFacts *out,
                      GError **error);
