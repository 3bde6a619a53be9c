#pragma once

#include "runner/commands/debug/debugger.h"
#include "runner/commands/debug/watchpoints.h"

/* Who has just made @write: the CPU, its task and its stack. Adds lines, and the member "writer" to
 * an open object. */
void show_writer(Debugger *debugger, GuestView *guest, const CaughtWrite *write,
                 const SectionOut *out);
