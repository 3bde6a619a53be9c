/* Finds the guest's open ports in /proc/net, so that no server sees a connection. */
#pragma once

#include "runner/machine/agent/agent.h"

/* Whether a TCP socket listens on @port, or a UDP socket is bound to it, on any address. */
G_GNUC_WARN_UNUSED_RESULT
gboolean port_is_open(Agent *agent, guint port, gboolean *is_open, GError **error);
