/* Gives the guest its kernel's modules: those that coldread loads, and those that modprobe asks
 * for. */
#pragma once

#include "kernels/kernel.h"
#include "runner/machine/agent/agent.h"

typedef struct ModuleServer ModuleServer;

/* Answers the questions of @agent, which owns the result, from now on. Borrows @kernel. */
ModuleServer *module_server_new(Agent *agent, const Kernel *kernel);

/* Loads the modules @names, after those that they need. See kernel_load_modules() for both
 * arguments. A file of the user's own is refused if a module of its name is in the kernel. */
G_GNUC_WARN_UNUSED_RESULT
gboolean module_server_load(ModuleServer *server, const char *const *names, gboolean required,
                            GError **error);
