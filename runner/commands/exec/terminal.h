/* The user's terminal, and how it gets its settings back. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct TerminalGuard TerminalGuard;

/* Notes the settings of the terminal on standard input, and puts them back when it is freed or
 * when this process dies in any way, SIGKILL included. In that case @epilogue, if it is not NULL,
 * is also written to the terminal. NULL if standard input is no terminal. */
TerminalGuard *terminal_guard_new(const char *epilogue);
void terminal_guard_free(TerminalGuard *guard);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TerminalGuard, terminal_guard_free)

/* Passes every key through, Ctrl-C and Ctrl-Z too. */
void terminal_make_raw(const TerminalGuard *guard);

/* Makes this process a foreground job of its own, so that Ctrl-C at a prompt does not end the make
 * or the other coldread that started it. Returns the group to give the terminal back to, or 0. */
pid_t terminal_claim(void);
void terminal_give_back(pid_t group);

typedef struct {
    guint rows, columns;
} TerminalSize;

/* 24 by 80 if it is not known. */
TerminalSize terminal_size(void);

/* Whether standard input and output are both a terminal that this process may read. */
gboolean terminal_is_ours(void);

/* Whether reading standard input would stop this process, as a background job. */
gboolean terminal_is_in_background(void);
