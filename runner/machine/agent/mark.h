/* Where a conversation with the agent stood, so that it can go on from there when the guest has
 * been taken back to that moment. */
#pragma once

#include "runner/machine/agent/agent.h"

typedef struct AgentMark AgentMark;

/* For a frozen guest, whose agent has just been pumped. NULL if either side is still waiting for
 * the other. */
AgentMark *agent_mark_new(const Agent *agent);
void agent_mark_free(AgentMark *mark);

/* For a new @agent. The events of spawns from before @mark are held back until agent_adopt(). */
void agent_go_on_from(Agent *agent, const AgentMark *mark);

/* Gives the events of one such spawn, from the mark on, to the callbacks of @spec. */
void agent_adopt(Agent *agent, guint32 spawn, const SpawnSpec *spec);
