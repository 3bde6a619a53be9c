#pragma once

#include "runner/commands/debug/debugger.h"

/* Shows the full-screen view until the user quits or asks for the prompt. Fails, having shown
 * nothing, on a terminal that cannot draw it. */
G_GNUC_WARN_UNUSED_RESULT gboolean view_run(Debugger *debugger, GError **error);
