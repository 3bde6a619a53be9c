#include "guest/agent/processes/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

/* More than a pipe can hold. A descendant may go on writing for ever. */
#define MAX_DRAIN_CHUNKS 32
#define END_OF_FILE_KEY "\004"

/* Returns whether there may be more. */
static bool forward_output(Server *server, Spawn *spawn, FdWatch *output, bool wanted)
{
    char chunk[PROTOCOL_CHUNK];
    ssize_t size = output->fd < 0 ? 0 : read(output->fd, chunk, sizeof chunk);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        server_close(server, output);
    if (size > 0 && wanted) {
        wire_begin(&server->out, EVENT_OUTPUT, spawn->id);
        wire_put_number(&server->out, STDOUT_FILENO + (output - spawn->outputs));
        wire_put_bytes(&server->out, chunk, size);
        wire_end(&server->out);
    }
    return size > 0;
}

static void output_ready(Server *server, FdWatch *output)
{
    Spawn *spawn = output->data;
    if (server_link_is_full(server)) {
        server->spawns->congested = true;
        server_watch(server, output, 0);
        return;
    }
    forward_output(server, spawn, output, spawn->alive > 0);
}

static void input_ready(Server *server, FdWatch *input)
{
    Spawn *spawn = input->data;
    size_t size = wire_size(&spawn->pending);
    ssize_t taken = size ? write(input->fd, wire_head(&spawn->pending), size) : 0;
    bool broken = taken < 0 && errno != EAGAIN;
    if (taken > 0) {
        wire_consume(&spawn->pending, taken);
        wire_begin(&server->out, EVENT_TAKEN, spawn->id);
        wire_put_number(&server->out, taken);
        wire_end(&server->out);
    }
    bool waiting = wire_size(&spawn->pending) > 0;
    if (broken || (spawn->input_ended && !waiting)) {
        server_close(server, input);
        wire_clear(&spawn->pending);
    } else {
        /* Edge-triggered, since a terminal that has hung up is always ready and takes nothing. */
        server_watch(server, input, waiting ? EPOLLOUT | EPOLLET : 0);
    }
}

static bool open_pipe(int *ours, int *theirs, bool to_child)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    *ours = ends[to_child];
    *theirs = ends[!to_child];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

static bool open_terminal(Spawn *spawn, SpawnRequest *request)
{
    int master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    spawn->outputs[0].fd = master;
    if (master < 0 || ioctl(master, TIOCSPTLCK, &(int){0}) < 0 ||
        ioctl(master, TIOCSWINSZ, &request->window) < 0)
        return false;
    spawn->input.fd = fcntl(master, F_DUPFD_CLOEXEC, 0);
    request->streams[0] = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    return spawn->input.fd >= 0 && request->streams[0] >= 0;
}

bool streams_open(Spawn *spawn, SpawnRequest *request)
{
    spawn->pty = request->pty;
    spawn->input = (FdWatch){.fd = -1, .ready = input_ready, .data = spawn};
    for (size_t i = 0; i < COUNT_OF(spawn->outputs); i++)
        spawn->outputs[i] = (FdWatch){.fd = -1, .ready = output_ready, .data = spawn};
    if (request->pty)
        return open_terminal(spawn, request);
    return (request->input != SPAWN_INPUT_STREAM ||
            open_pipe(&spawn->input.fd, &request->streams[0], true)) &&
           open_pipe(&spawn->outputs[0].fd, &request->streams[1], false) &&
           open_pipe(&spawn->outputs[1].fd, &request->streams[2], false);
}

void streams_close(Server *server, Spawn *spawn)
{
    server_close(server, &spawn->input);
    for (size_t i = 0; i < COUNT_OF(spawn->outputs); i++)
        server_close(server, &spawn->outputs[i]);
}

void streams_watch(Server *server, Spawn *spawn)
{
    for (size_t i = 0; i < COUNT_OF(spawn->outputs); i++)
        server_watch(server, &spawn->outputs[i], spawn->paused && spawn->alive ? 0 : EPOLLIN);
}

void streams_drain(Server *server, Spawn *spawn)
{
    for (size_t i = 0; i < COUNT_OF(spawn->outputs); i++)
        for (int chunks = 0; chunks < MAX_DRAIN_CHUNKS; chunks++)
            if (!forward_output(server, spawn, &spawn->outputs[i], true))
                break;
    server_close(server, &spawn->input);
    wire_clear(&spawn->pending);
    streams_watch(server, spawn);
}

void streams_resume(Server *server)
{
    if (!server->spawns->congested || server_link_is_full(server))
        return;
    server->spawns->congested = false;
    for (Spawn *spawn = server->spawns->all; spawn; spawn = spawn->next)
        streams_watch(server, spawn);
}

void handle_input(Server *server, Frame *frame)
{
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    Spawn *spawn = spawns_find(server->spawns, frame->id);
    if (!spawn || spawn->input.fd < 0)
        return;
    if (size > 0) {
        wire_append(&spawn->pending, bytes, size);
        spawn->mid_line = bytes[size - 1] != '\n';
    } else if (spawn->pty) {
        /* In the middle of a line the key only hands that line over, so it takes two. */
        wire_append(&spawn->pending, END_OF_FILE_KEY END_OF_FILE_KEY, 1 + spawn->mid_line);
    } else {
        spawn->input_ended = true;
    }
    input_ready(server, &spawn->input);
}

void handle_resize(Server *server, Frame *frame)
{
    struct winsize window = {0};
    window.ws_row = frame_number(frame);
    window.ws_col = frame_number(frame);
    Spawn *spawn = spawns_find(server->spawns, frame->id);
    if (spawn && spawn->pty && spawn->input.fd >= 0)
        ioctl(spawn->input.fd, TIOCSWINSZ, &window);
}

void handle_pause(Server *server, Frame *frame)
{
    Spawn *spawn = spawns_find(server->spawns, frame->id);
    if (!spawn)
        return;
    spawn->paused = frame_number(frame);
    streams_watch(server, spawn);
}
