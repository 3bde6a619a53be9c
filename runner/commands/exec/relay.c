#include "runner/commands/exec/relay.h"

#include "host/base/files.h"
#include "runner/base/text.h"
#include "runner/commands/exec/gdb.h"
#include "runner/commands/exec/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

/* Above the first the guest is asked to hold its output back. No agent that does so reaches the
 * second. */
#define BACKLOG_FULL_BYTES (1 << 20)
#define BACKLOG_MAX_BYTES (64 << 20)
#define TICK_US (100 * G_TIME_SPAN_MILLISECOND)
/* Ctrl-], as in telnet: the way out when the guest no longer takes keys. */
#define ESCAPE_KEY 0x1d
#define ESCAPE_COUNT 3

typedef struct {
    int fd;
    size_t size, written;
    char bytes[];
} OutputChunk;

typedef struct {
    const RelaySpec *spec;
    Agent *agent;
    guint32 spawn;
    GQueue backlog; /* OutputChunk: both streams, in order of arrival */
    size_t backlog_bytes;
    gboolean paused;
    gboolean reading;
    guint escapes;
    TerminalSize size;
    gint64 deadline_us;
    gboolean exited;
    gboolean abandoned; /* @status is ours, not the command's */
    int status;
    Console *console;
    int console_fd;
} Relay;

static void on_output(G_GNUC_UNUSED guint32 spawn, int stream, const void *bytes, size_t size,
                      void *data)
{
    Relay *relay = data;
    OutputChunk *chunk = g_malloc(sizeof *chunk + size);
    *chunk =
        (OutputChunk){.fd = stream == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO, .size = size};
    memcpy(chunk->bytes, bytes, size);
    g_queue_push_tail(&relay->backlog, chunk);
    relay->backlog_bytes += size;
}

static void on_kernel_line(const char *line, void *data)
{
    const Relay *relay = data;
    g_autofree char *safe = text_safe_lines(line);
    gboolean raw = relay->spec->pty && isatty(STDERR_FILENO);
    g_autofree char *ended = g_strconcat(safe, raw ? "\r\n" : "\n", NULL);
    on_output(0, STDERR_FILENO, ended, strlen(ended), data);
}

/* The machine reads the console too, so this takes a file position of its own. */
static gboolean follow_console(Relay *relay, GError **error)
{
    g_autofree char *path =
        g_strdup_printf("/proc/self/fd/%d", vm_console_fd(machine_vm(relay->spec->machine)));
    relay->console_fd = open(path, O_RDONLY | O_CLOEXEC);
    if (relay->console_fd < 0)
        return files_fail(error, "open", "the guest's console");
    relay->console = console_new(NULL);
    console_listen(relay->console, on_kernel_line, relay);
    return agent_write(relay->agent, "/proc/sys/kernel/printk", "8", error);
}

static void on_end(G_GNUC_UNUSED guint32 spawn, const SpawnExit *end, void *data)
{
    Relay *relay = data;
    relay->exited = TRUE;
    relay->status = end->status;
}

static void abandon(Relay *relay, int status)
{
    relay->abandoned = TRUE;
    relay->status = status;
}

/* Never blocks, so that timeouts, signals and freezes go on behind a slow reader. O_NONBLOCK would
 * reach every process that shares the descriptor; a pipe that polls ready takes PIPE_BUF bytes. */
static gboolean write_backlog(Relay *relay, GError **error)
{
    OutputChunk *chunk;
    while ((chunk = g_queue_peek_head(&relay->backlog)) &&
           poll(&(struct pollfd){.fd = chunk->fd, .events = POLLOUT}, 1, 0) > 0) {
        ssize_t count = write(chunk->fd, chunk->bytes + chunk->written,
                              MIN(chunk->size - chunk->written, PIPE_BUF));
        if (count < 0 && errno == EPIPE)
            abandon(relay, 128 + SIGPIPE);
        if (count < 0)
            return errno == EPIPE || errno == EAGAIN || errno == EINTR ||
                   files_fail(error, "write", "the command's output");
        chunk->written += count;
        relay->backlog_bytes -= count;
        if (chunk->written == chunk->size)
            g_free(g_queue_pop_head(&relay->backlog));
    }
    return TRUE;
}

static void read_input(Relay *relay)
{
    char bytes[PROTOCOL_CHUNK];
    size_t room = MIN(sizeof bytes, agent_input_room(relay->agent, relay->spawn));
    ssize_t count = room ? read(STDIN_FILENO, bytes, room) : -1;
    if (count < 0 && (!room || errno == EAGAIN || errno == EINTR))
        return;
    if (count <= 0) {
        relay->reading = FALSE;
        agent_end_input(relay->agent, relay->spawn);
        return;
    }
    gboolean from_keyboard = relay->spec->pty && isatty(STDIN_FILENO);
    for (ssize_t i = 0; from_keyboard && i < count; i++) {
        relay->escapes = bytes[i] == ESCAPE_KEY ? relay->escapes + 1 : 0;
        if (relay->escapes == ESCAPE_COUNT)
            abandon(relay, 128 + SIGHUP);
    }
    agent_send_input(relay->agent, relay->spawn, bytes, count);
}

static gboolean wait_for_guest(Relay *relay, GPollFD *fds, guint count, GError **error)
{
    Machine *machine = relay->spec->machine;
    if (relay->spec->run) {
        gboolean going = gdb_run_turn(relay->spec->run, RUN_NO_LIMIT, fds, count);
        if (machine_signal(machine))
            return runner_fail(error, RUNNER_ERROR_INTERRUPTED, "interrupted");
        return going ||
               runner_fail(error, RUNNER_ERROR_GUEST, "the run ended before the command did");
    }
    if (!machine_wait(machine, fds, count, TICK_US, error))
        return FALSE;
    gint64 heard_us = agent_heard_us(relay->agent), sent_us = agent_ping_sent_us(relay->agent);
    if (g_get_monotonic_time() - heard_us > G_TIME_SPAN_SECOND)
        agent_ping_start(relay->agent);
    return !sent_us || machine_check_silence(machine, MAX(sent_us, heard_us), error);
}

static gboolean turn(Relay *relay, GError **error)
{
    const RelaySpec *spec = relay->spec;
    const OutputChunk *next = g_queue_peek_head(&relay->backlog);
    gboolean wants_input = relay->reading && !relay->exited && !terminal_is_in_background() &&
                           agent_input_room(relay->agent, relay->spawn) > 0;
    GPollFD fds[] = {{wants_input ? STDIN_FILENO : -1, G_IO_IN}, {next ? next->fd : -1, G_IO_OUT}};
    if (!wait_for_guest(relay, fds, G_N_ELEMENTS(fds), error))
        return FALSE;
    /* The console is a file, and can wait there. */
    if (relay->console && relay->backlog_bytes <= BACKLOG_FULL_BYTES)
        console_follow(relay->console, relay->console_fd);
    if (!write_backlog(relay, error))
        return FALSE;
    if (relay->backlog_bytes > BACKLOG_MAX_BYTES)
        return runner_fail(error, RUNNER_ERROR_GUEST,
                           "the guest goes on sending output that it was told to hold back");

    if (relay->exited)
        return TRUE;
    /* SIGWINCH may go to any of libvirt's threads, so the size is compared at each tick instead. */
    TerminalSize size = spec->pty ? terminal_size() : relay->size;
    if (size.rows != relay->size.rows || size.columns != relay->size.columns)
        agent_resize(relay->agent, relay->spawn, size.rows, size.columns);
    relay->size = size;
    if (fds[0].revents)
        read_input(relay);
    gboolean full = relay->backlog_bytes > BACKLOG_FULL_BYTES;
    if (full != relay->paused)
        agent_pause_output(relay->agent, relay->spawn, full);
    relay->paused = full;
    if (relay->deadline_us && g_get_monotonic_time() >= relay->deadline_us)
        abandon(relay, EXIT_TIMED_OUT);
    return TRUE;
}

static gboolean start(Relay *relay, GError **error)
{
    const RelaySpec *spec = relay->spec;
    g_auto(GStrv) env = g_strdupv((char **)spec->env);
    if (spec->pty && g_getenv("TERM"))
        env = g_environ_setenv(env, "TERM", g_getenv("TERM"), FALSE);
    SpawnSpec spawn = {
        .argv = spec->argv,
        .env = (const char *const *)env,
        .cwd = spec->cwd,
        .user = spec->user,
        .cgroup = spec->cgroup,
        .input = spec->input,
        .pty = spec->pty,
        .rows = relay->size.rows,
        .columns = relay->size.columns,
        .on_output = on_output,
        .on_exit = on_end,
        .data = relay,
    };
    relay->spawn = agent_spawn(relay->agent, &spawn, error);
    if (spec->timeout_us)
        relay->deadline_us = g_get_monotonic_time() + spec->timeout_us;
    return relay->spawn != 0;
}

int relay_run(const RelaySpec *spec, guint32 *spawn, GError **error)
{
    Relay relay = {.spec = spec,
                   .agent = machine_agent(spec->machine),
                   .size = terminal_size(),
                   .reading = spec->pty || spec->input == SPAWN_INPUT_STREAM};
    g_autoptr(TerminalGuard) guard = spec->pty ? terminal_guard_new(NULL) : NULL;
    gboolean ok = (!spec->kernel_log || follow_console(&relay, error)) && start(&relay, error);
    if (ok && guard)
        terminal_make_raw(guard);
    while (ok && !relay.abandoned && !(relay.exited && relay.backlog.length == 0))
        ok = turn(&relay, error);
    if (!ok)
        machine_explain(spec->machine, error);
    if (relay.console) {
        console_follow(relay.console, relay.console_fd);
        console_free(relay.console);
        close(relay.console_fd);
    }
    /* What the command said before a crash is often the best clue. */
    write_backlog(&relay, NULL);
    if (relay.spawn)
        agent_forget(relay.agent, relay.spawn);
    g_queue_clear_full(&relay.backlog, g_free);
    *spawn = relay.exited ? 0 : relay.spawn;
    return ok ? relay.status : -1;
}
