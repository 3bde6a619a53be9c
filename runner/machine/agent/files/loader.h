/* The program that loads BPF objects in the guest. */
#pragma once

#include "runner/machine/agent/payload.h"

/* Brings coldread-loader and its libraries into the guest, and starts the command line of its
 * @tool (guest/loader/tools.h). Returns NULL on failure. */
GStrvBuilder *loader_command(Payload *payload, const char *tool, GError **error);
