/* The words of a command line, and what they name. */
#pragma once

#include "runner/commands/debug/debugger.h"

/* The first word of @text, which may be in quotes, moving @text to the next; "" at the end. Free
 * with g_free(). */
char *take_word(const char **text);

/* @text without the quotes around it, if it has any. Free with g_free(). */
char *unquote(const char *text);

/* Fails with RUNNER_ERROR_USAGE: there is no @kind @word, and perhaps one of @known is meant. */
gboolean fail_unknown(GError **error, const char *kind, const char *word, GPtrArray *known);

/* The live cgroup at @path; the machine for NULL, and for "system" unless a cgroup has that name;
 * otherwise an error with a near name. */
Subject *find_subject(const Ledger *ledger, const char *path, GError **error);
