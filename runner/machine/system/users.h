/* The accounts that commands can run under. */
#pragma once

#include "runner/machine/agent/agent.h"

/* @spec is USER or USER:GROUP, each a name or a number. A name is looked up in the guest's
 * /etc/passwd and /etc/group. One that only the host knows is added to those files. An unknown name
 * is RUNNER_ERROR_USAGE. */
SpawnUser *user_find(Agent *agent, const char *spec, GError **error);

/* The same, with the text of those two files, to which it appends. */
SpawnUser *user_resolve(const char *spec, GString *passwd, GString *group, GError **error);

void user_free(SpawnUser *user);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpawnUser, user_free)
