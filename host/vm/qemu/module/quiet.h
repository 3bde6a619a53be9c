/* Keeps the host's time away from a running guest. This replaces two functions of the C library, so
 * its state is the process's. */
#pragma once

#include "host/vm/qemu/module/internals.h"

/* Call it on QEMU's main thread. */
void quiet_start(const Qemu *qemu);

/* QEMU's main loop completes requests whenever the host gets round to them. It does nothing between
 * these two calls. The first fails if the loop is at work, which may be waiting for the caller. */
bool quiet_stop_main_loop(int timeout_us);
void quiet_release_main_loop(void);

/* Gives the calling thread this time of day. QEMU sizes its TLBs by that clock, and a guest can
 * tell a hit from a miss by the accessed bits of its pages. */
void quiet_set_time(int64_t now_ns);
