/* Follows the guest's serial console, line by line. */
#pragma once

#include "host/kernel/arch.h"

#include <stdio.h>

typedef struct Console Console;

/* @line has no line ending. Its bytes are the guest's. */
typedef void (*ConsoleListener)(const char *line, void *data);

/* @arch is NULL if the text is not a kernel's. */
Console *console_new(const Arch *arch);
void console_free(Console *console);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Console, console_free)

/* Closes the copy so far, and takes @log, which may be NULL, for the lines to come. */
void console_set_log(Console *console, FILE *log);

void console_listen(Console *console, ConsoleListener listener, void *data);
void console_feed(Console *console, const char *bytes, size_t size);

/* Fails if some of the copy could not be written. */
G_GNUC_WARN_UNUSED_RESULT gboolean console_check_log(const Console *console, GError **error);

/* Feeds what has been added to the file @fd since the last call. */
void console_follow(Console *console, int fd);

/* The kernel's panic line, or NULL; and whether its report has ended. */
const char *console_panic(const Console *console);
gboolean console_panic_is_complete(const Console *console);

/* Whether the kernel has dumped registers that no CPU can hold. */
gboolean console_showed_impossible_flags(const Console *console);

/* The last lines, at most @count (and at most 200), each ended by a newline. Free with g_free(). */
char *console_tail(const Console *console, guint count);

/* Forgets the last lines and any panic, when another guest takes the place of this one. */
void console_forget(Console *console);
