/* Carries commands' input and output. Neither queues without bound: output is left in its pipe
 * while the link is full, and the host sends only a window of input ahead. */
#pragma once

#include "guest/agent/processes/request.h"
#include "guest/agent/processes/spawns.h"

/* Makes a command's pipes or terminal. */
bool streams_open(Spawn *spawn, SpawnRequest *request);
void streams_close(Server *server, Spawn *spawn);
void streams_watch(Server *server, Spawn *spawn);

/* Sends the output that an ended spawn left behind. */
void streams_drain(Server *server, Spawn *spawn);
