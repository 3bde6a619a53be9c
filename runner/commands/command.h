/* A subcommand is a file that defines `const Command NAME_command`, and a row in table.c. */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;
    const char *arguments; /* "[SCENARIO|DIR]..." */
    const char *summary;   /* one line, lower case, no full stop */
    /* argv[0] is the subcommand's name. Returns the exit code. */
    int (*main)(int argc, char **argv);
} Command;

/* A context whose --help describes @command, with @entries (or NULL) as its main options. */
GOptionContext *command_context_new(const Command *command, const GOptionEntry *entries);

/* Parses, leaving argv[0] and the operands, without a "--" before them. Fails with
 * RUNNER_ERROR_USAGE or RUNNER_ERROR_HELP; give either to error_report(). */
G_GNUC_WARN_UNUSED_RESULT
gboolean command_parse(GOptionContext *context, int *argc, char ***argv, GError **error);
