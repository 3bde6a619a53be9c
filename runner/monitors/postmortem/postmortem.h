/* The monitor that explains a failure from the frozen guest. */
#pragma once

#include "runner/inspect/guest_view.h"
#include "runner/run/monitor.h"

/* A view of the run's frozen guest, with its registers and notes. @trigger says why it is
 * being looked at, and may be NULL. */
GuestView *postmortem_view(const RunView *run, const char *trigger);
