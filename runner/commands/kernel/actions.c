#include "runner/commands/kernel/actions.h"

#include "runner/base/error.h"

gboolean action_parse(const Command *action, const GOptionEntry *entries, int least, int most,
                      int *argc, char ***argv, GError **error)
{
    g_autoptr(GOptionContext) context = command_context_new(action, entries);

    if (!command_parse(context, argc, argv, error))
        return FALSE;
    return (*argc > least && *argc - 1 <= most) ||
           runner_fail(error, RUNNER_ERROR_USAGE, "usage: coldread %s [OPTION...] %s", action->name,
                       action->arguments);
}
