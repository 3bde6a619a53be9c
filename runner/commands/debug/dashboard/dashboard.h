/* The dashboard: the full-screen live view, which the command `view` opens. */
#pragma once

#include "runner/commands/debug/debugger.h"

/* Shows it until the user quits or asks for the prompt. Fails, having shown
 * nothing, on a terminal that cannot draw it. */
G_GNUC_WARN_UNUSED_RESULT gboolean dashboard_run(Debugger *debugger, GError **error);
