/* How long the host kept a vCPU waiting for a CPU, over a stretch of a machine. */
#pragma once

#include "runner/machine/machine.h"

#include <math.h>

typedef struct {
    double waited_us; /* NaN until the stretch has ended, and where the host does not say */
    double share;     /* of the time for which the guest was not frozen; NaN likewise */
    gint64 waited_before_us, ran_before_us;
} HostWait;

#define HOST_WAIT_UNKNOWN ((HostWait){NAN, NAN, -1, 0})

/* A stretch may begin anew. Ending one that has not begun, or has ended, does nothing. */
void host_wait_begin(HostWait *wait, const Machine *machine);
void host_wait_end(HostWait *wait, const Machine *machine);
