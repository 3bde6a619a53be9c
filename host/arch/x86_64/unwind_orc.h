/* The kernel's ORC tables, which say for each instruction where its caller's frame is. */
#pragma once

#include "host/kernel/reader.h"

/* What an offset counts from. The scratch registers come first. */
typedef enum {
    ORC_AX,
    ORC_DX,
    ORC_DI,
    ORC_R10,
    ORC_R13,
    ORC_SP,
    ORC_BP,
    ORC_SP_INDIRECT,
    ORC_BP_INDIRECT,
    ORC_CALLER_SP,
    ORC_NO_BASE,
} OrcBase;

#define ORC_SCRATCH_COUNT ORC_SP

typedef enum {
    ORC_UNKNOWN,
    ORC_END,       /* of the stack */
    ORC_CALL,      /* a return address lies below the caller's stack pointer */
    ORC_REGISTERS, /* a struct pt_regs lies there */
    ORC_IRET,      /* only the part of one that the CPU pushes */
} OrcKind;

typedef struct {
    OrcKind kind;
    OrcBase sp_base, bp_base;
    gint16 sp_offset, bp_offset;
    gboolean interrupted; /* the next frame's address is not a return address */
} OrcRule;

typedef struct Orc Orc;

/* NULL if the kernel has no ORC tables. */
Orc *orc_new(Target *target);
void orc_free(Orc *orc);

OrcRule orc_find(const Orc *orc, VirtAddr pc);
