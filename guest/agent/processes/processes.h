/* The processes that the agent starts, as the rest of the agent sees them.
 *
 * spawns.c keeps their table, request.c decodes a request for more, start.c makes them, and child.c
 * is their first code. streams.c carries their input and output, control.c and move.c act on them
 * as they run, purge.c empties their cgroups, and reap.c reports their ends. */
#pragma once

#include "guest/agent/server.h"

typedef struct Spawns Spawns;

Spawns *spawns_new(void);

Handler handle_spawn, handle_gather, handle_release;
Handler handle_signal, handle_stop, handle_move, handle_affinity, handle_kill;
Handler handle_input, handle_resize, handle_pause;

/* The child @pid has ended with @status. Tells the host if its spawn has no process left. False if
 * it is of no spawn. */
bool spawns_note_exit(Server *server, pid_t pid, int status);

/* Call it before a write to @path that the host asked for. */
void purge_note_write(Spawns *spawns, const char *path);

/* Forwards output again, if a full link held it back and now has room. */
void streams_resume(Server *server);

/* Each does what is due, and returns when something next will be, or NEVER. */
uint64_t lifetimes_run(Spawns *spawns);
uint64_t purges_run(Server *server);
