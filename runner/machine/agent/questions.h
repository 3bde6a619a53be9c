/* What the guest asks of the host, such as a module for its modprobe. */
#pragma once

#include "guest/wire.h"
#include "runner/machine/agent/agent.h"

/* Adds frames to @answer as guest/protocol.h says for @kind. It runs within agent_pump(), and must
 * not call the agent. @name is the guest's text. */
typedef void (*AgentAnswerer)(QuestionKind kind, const char *name, WireQueue *answer, void *data);

/* The agent frees @data with @free_data. Until this is called, every answer is empty. */
void agent_set_answerer(Agent *agent, AgentAnswerer answerer, void *data, GDestroyNotify free_data);
