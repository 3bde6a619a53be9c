/* A shell on an 80x24 terminal, in a tmux server of the test's own, which ends with the test.
 * $COLDREAD is the program. */
#pragma once

#include "tests/support/process.h"

void screen_open(void);

/* Types @text as it is; the second form then presses Enter. */
void screen_type(const char *text);
void screen_enter(const char *text);

/* Presses a key, by tmux's name for it: "C-c", "Up", "Tab". */
void screen_press(const char *key);

void screen_resize(guint columns, guint rows);

char *screen_text(void);

/* Waits until the screen matches @pattern, in which ^ and $ match at each line. Returns what its
 * first group matched, or NULL. Fails the test, showing the screen, after a minute. */
char *screen_expect(const char *pattern, ...) G_GNUC_PRINTF(1, 2);

/* Waits for the shell, and checks the last command's status and that the terminal's settings are
 * those it opened with. */
void screen_expect_exit(int status);
