/* Follows a kernel stack from frame to frame. */
#pragma once

#include "host/kernel/reader.h"

typedef struct {
    VirtAddr pc;
    gboolean is_return_address; /* as opposed to where the CPU was stopped or interrupted */
} UnwoundFrame;

typedef struct Unwinder Unwinder;

/* Good for as long as the guest stays frozen. */
Unwinder *unwinder_new(Target *target, GError **error);
void unwinder_free(Unwinder *unwinder);

const char *unwinder_method(const Unwinder *unwinder);

/* At most @limit UnwoundFrames, innermost first, of a task that is on no CPU or of a vCPU. Never
 * NULL: where the stack cannot be followed to its end they set @error, and give the frames so far.
 */
GArray *unwind_task(Unwinder *unwinder, VirtAddr task, guint limit, GError **error);
GArray *unwind_registers(Unwinder *unwinder, const CpuRegisters *registers, guint limit,
                         GError **error);
