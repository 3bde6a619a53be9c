/* A freeze that stops only the vCPUs and the clock. QEMU's own stop and resume take milliseconds:
 * every device is stopped and started, and libvirt writes its status file each time. */
#pragma once

/* A variable of QEMU's environment: where the module is to listen, if it can do its part. */
#define FREEZE_SOCKET "COLDREAD_FREEZE_SOCKET"

/* coldread sends one byte, and gets one back. QEMU's own resume ends a hold too. */
typedef enum { FREEZE_HOLD, FREEZE_RELEASE } FreezeOrder;

typedef enum {
    FREEZE_DONE,
    FREEZE_NOT_RUNNING, /* QEMU has stopped the guest, as at a watchpoint, so nothing was done */
} FreezeAnswer;

/* In the module, once QEMU has its machine. Does nothing if QEMU lacks a function. */
void freezer_start(void);
