#pragma once

/* Keeps this process, and the QEMU that it becomes, from telling KVM guests that they were paused.
 * Returns 0, or -1 with errno set. */
int kvmclock_hide_pauses(void);
