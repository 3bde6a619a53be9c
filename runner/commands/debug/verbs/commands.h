/* The commands of `debug`, `inspect` and `run --debug-on-failure`. Every section of a post-mortem
 * is one too. */
#pragma once

#include "runner/commands/debug/motion.h"

/* @argument is the rest of the line, trimmed. A command that fails has written nothing. */
typedef gboolean CommandBody(Debugger *debugger, const char *argument, const SectionOut *out,
                             GError **error);

/* Runs @line for its output, and leaves the guest as the command needed it: see
 * debugger_settle(). */
G_GNUC_WARN_UNUSED_RESULT
gboolean commands_call(Debugger *debugger, const char *line, const SectionOut *out, GError **error);

/* Runs @line, and prints its output, or its error. FALSE if it failed. */
gboolean commands_run(Debugger *debugger, const char *line);

/* Prints the news that has come, on standard error. */
void commands_print_news(Debugger *debugger);

/* The names that this debugger takes. Free the array with g_ptr_array_unref(). */
GPtrArray *commands_names(const Debugger *debugger);

/* The full name of the command that @word stands for, or NULL. */
const char *commands_resolve(const char *word);

/* As expr_complete(), for a whole command line. */
char **complete_line(Debugger *debugger, const char *line, size_t *start);

/* control.c */
CommandBody command_status, command_freeze, command_continue, command_step, command_until;

/* back.c */
CommandBody command_back, command_goto;

/* watch.c */
CommandBody command_watch;

/* actions.c */
CommandBody command_set, command_shell, command_reload, command_snapshot, command_vmcore,
    command_gdb;

/* print.c */
CommandBody command_print, command_print_hex, command_type;

/* cgroups.c */
CommandBody command_cgroups, command_psi;

/* metrics.c */
CommandBody command_trace;
