/* The actions of `coldread kernel`. Each is a Command whose name is "kernel ACTION". */
#pragma once

#include "runner/commands/command.h"

extern const Command kernel_get_action, kernel_build_action, kernel_list_action, kernel_info_action,
    kernel_rm_action;

/* Parses the options of @action, and checks that it is left with @least to @most operands. */
G_GNUC_WARN_UNUSED_RESULT
gboolean action_parse(const Command *action, const GOptionEntry *entries, int least, int most,
                      int *argc, char ***argv, GError **error);
