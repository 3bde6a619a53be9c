/* Halts a command that has outlived its lifetime. The agent would have stopped it, unless the agent
 * is waiting in the kernel for a task that the command starves. Workers halt by themselves. */
#pragma once

#include "guest/agent/processes/request.h"
#include "guest/agent/processes/spawns.h"

/* Forks a child that waits at the gate of @request, beside the command. */
void backstop_start(Spawn *spawn, const SpawnRequest *request);

/* Ends that child, if there is one. A command that it may have halted goes on, so that it can take
 * a signal. */
void backstop_cancel(Spawn *spawn);
