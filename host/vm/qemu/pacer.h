/* coldread's end of a guest in lockstep: see module/protocol.h. The agent's port is carried along
 * with the orders, and shown to the rest of coldread as a socket like any other. */
#pragma once

#include "host/base/error.h"
#include "host/vm/qemu/module/protocol.h"

typedef struct Pacer Pacer;

/* Takes @module, a connection to the module, and @output, the file of the agent's port. */
Pacer *pacer_new(int module, int output);
void pacer_free(Pacer *pacer);

/* The socket for the agent's link. The caller closes it. */
int pacer_connect_agent(Pacer *pacer, GError **error);

/* Moves what it can between that socket and the held guest's port. */
void pacer_exchange(Pacer *pacer);

/* Runs the guest until the beat @until_ns at the latest. FALSE if QEMU has gone. */
gboolean pacer_advance(Pacer *pacer, guint64 until_ns);

/* The latest; all zeros before the first. */
const LockstepReport *pacer_report(const Pacer *pacer);
