#include "runner/machine/console.h"

#include "host/base/files.h"

#include <errno.h>
#include <unistd.h>

#define TAIL_LINES 200
#define LINE_MAX_BYTES 4096
#define LOG_MAX_BYTES (64 << 20)
#define PANIC_MARK "Kernel panic - not syncing"

struct Console {
    const Arch *arch;
    FILE *log;
    int log_errno; /* of the first write that failed */
    size_t logged_bytes;
    GString *partial;
    GQueue tail;
    char *panic;
    gboolean panic_is_complete;
    gboolean impossible_flags;
    ConsoleListener listener;
    void *listener_data;
};

Console *console_new(const Arch *arch)
{
    Console *console = g_new(Console, 1);
    *console = (Console){.arch = arch, .partial = g_string_new(NULL), .tail = G_QUEUE_INIT};
    return console;
}

void console_set_log(Console *console, FILE *log)
{
    if (console->log) {
        fputs(console->partial->str, console->log);
        fclose(console->log);
    }
    console->log = log;
    console->log_errno = 0;
    console->logged_bytes = 0;
}

void console_free(Console *console)
{
    console_set_log(console, NULL);
    g_string_free(console->partial, TRUE);
    g_queue_clear_full(&console->tail, g_free);
    g_free(console->panic);
    g_free(console);
}

void console_listen(Console *console, ConsoleListener listener, void *data)
{
    console->listener = listener;
    console->listener_data = data;
}

static void end_line(Console *console)
{
    char *line = g_strdup(console->partial->str);
    g_string_truncate(console->partial, 0);
    g_queue_push_tail(&console->tail, line);
    if (console->tail.length > TAIL_LINES)
        g_free(g_queue_pop_head(&console->tail));
    if (console->log && console->logged_bytes < LOG_MAX_BYTES) {
        console->logged_bytes += strlen(line) + 1;
        fprintf(console->log, "%s\n%s", line,
                console->logged_bytes < LOG_MAX_BYTES ? "" : "[the log is cut at 64 MiB]\n");
    }

    if (strstr(line, "end " PANIC_MARK))
        console->panic_is_complete = TRUE;
    else if (!console->panic && strstr(line, PANIC_MARK))
        console->panic = g_strdup(strstr(line, PANIC_MARK));
    if (console->arch && console->arch->qemu->shows_impossible_flags)
        console->impossible_flags |= console->arch->qemu->shows_impossible_flags(line);
    if (console->listener)
        console->listener(line, console->listener_data);
}

void console_feed(Console *console, const char *bytes, size_t size)
{
    for (const char *at = bytes; at < bytes + size; at++) {
        if (*at != '\n' && *at != '\r' && *at != '\0')
            g_string_append_c(console->partial, *at);
        if (*at == '\n' || console->partial->len == LINE_MAX_BYTES)
            end_line(console);
    }
    if (console->log && (fflush(console->log) != 0 || ferror(console->log)) && !console->log_errno)
        console->log_errno = errno;
}

gboolean console_check_log(const Console *console, GError **error)
{
    errno = console->log_errno;
    return !console->log_errno || files_fail(error, "write all of", "the console's log");
}

void console_follow(Console *console, int fd)
{
    char chunk[16384];
    for (ssize_t size; (size = read(fd, chunk, sizeof(chunk))) > 0;)
        console_feed(console, chunk, size);
}

const char *console_panic(const Console *console)
{
    return console->panic;
}

gboolean console_panic_is_complete(const Console *console)
{
    return console->panic_is_complete;
}

gboolean console_showed_impossible_flags(const Console *console)
{
    return console->impossible_flags;
}

char *console_tail(const Console *console, guint count)
{
    GString *text = g_string_new(NULL);
    guint left = console->tail.length + (console->partial->len > 0);
    for (const GList *line = console->tail.head; line; line = line->next) {
        if (left-- <= count)
            g_string_append_printf(text, "%s\n", (const char *)line->data);
    }
    if (console->partial->len > 0 && count > 0)
        g_string_append_printf(text, "%s\n", console->partial->str);
    return g_string_free(text, FALSE);
}

void console_forget(Console *console)
{
    g_queue_clear_full(&console->tail, g_free);
    g_string_truncate(console->partial, 0);
    g_clear_pointer(&console->panic, g_free);
    console->panic_is_complete = console->impossible_flags = FALSE;
}
