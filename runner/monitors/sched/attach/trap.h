/* Stops the guest at the instant of a scheduler's error, before the kernel tears the scheduler
 * down. One watchpoint follows the kernel from one scheduler to the next: see
 * scx_find_next_write(). */
#pragma once

#include "host/scx/scx.h"
#include "runner/run/monitor.h"

/* All zeros is a trap that is not armed. */
typedef struct {
    VirtAddr watched;
    gboolean has_held; /* the guest, for the error that it shows now */
} ErrorTrap;

/* Each needs the guest frozen. A trap that cannot be armed is only a warning, since a later freeze
 * still finds the error. Under --gdb it is never armed: QEMU's stub serves one client. */
void error_trap_arm(ErrorTrap *trap, const RunView *run, ScxView *scx);
void error_trap_disarm(ErrorTrap *trap, const RunView *run);

/* Moves an armed trap's watchpoint to where the kernel will write next. TRUE if the guest shows
 * an error. */
gboolean error_trap_follow(ErrorTrap *trap, const RunView *run, ScxView *scx);

/* What the `trapped` hook asks for. @attached says that a sample would look at the scheduler;
 * otherwise whoever waits for it to attach is given one look. */
TrapAction error_trap_attend(ErrorTrap *trap, const RunView *run, ScxView *scx, gboolean attached);
