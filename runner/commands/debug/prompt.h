#pragma once

#include "runner/commands/debug/debugger.h"

/* Takes commands from a person, with editing, history and completion, until Debugger.wants_quit
 * or Debugger.wants_dashboard. */
void prompt_run(Debugger *debugger);

/* Takes commands from standard input, a line each, until it ends. FALSE if any failed. */
gboolean prompt_run_script(Debugger *debugger);
