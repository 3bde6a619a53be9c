/* QEMU starts the guest's clock first as it resumes a guest, then its devices, then answers its
 * monitor, and only then lets a vCPU run. The guest would count that time at each freeze. */
#pragma once

/* Has the vCPUs' thread start the clock instead. Does nothing if QEMU lacks a function. */
void late_clock_start(void);
