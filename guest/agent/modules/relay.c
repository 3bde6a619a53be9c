/* Carries the questions of modprobe and modinfo to the host, and its answers back. A connection
 * takes one question. The host gets one at a time, so that a guest cannot flood it. */
#include "guest/agent/modules/modules.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

typedef struct Asker {
    struct Asker *next;
    FdWatch socket;
    Question question;
    size_t received;
    WireQueue answer; /* the part that it has not read */
} Asker;

struct ModuleRelay {
    FdWatch listener;
    Asker *waiting; /* the host is answering the first */
};

static void ask_for_first(Server *server)
{
    const Asker *asker = server->modules->waiting;
    wire_begin(&server->out, EVENT_QUESTION, 0);
    wire_put_number(&server->out, asker->question.kind);
    wire_put_string(&server->out, asker->question.name);
    wire_end(&server->out);
}

/* Only its own watch may do this, since the loop may hold an event for it. */
static void dismiss(Server *server, Asker *asker)
{
    server_close(server, &asker->socket);
    wire_clear(&asker->answer);
    free(asker);
}

static void send_answer(Server *server, FdWatch *socket)
{
    Asker *asker = socket->data;
    ssize_t sent =
        send(socket->fd, wire_head(&asker->answer), wire_size(&asker->answer), MSG_NOSIGNAL);
    if (sent > 0)
        wire_consume(&asker->answer, sent);
    if (wire_size(&asker->answer) == 0 || (sent < 0 && errno != EAGAIN))
        dismiss(server, asker);
}

static void take_question(Server *server, FdWatch *socket)
{
    Asker *asker = socket->data;
    Question *question = &asker->question;
    ssize_t size =
        read(socket->fd, (char *)question + asker->received, sizeof *question - asker->received);
    if (size == 0 || (size < 0 && errno != EAGAIN)) {
        dismiss(server, asker);
        return;
    }
    asker->received += size > 0 ? size : 0;
    if (asker->received < sizeof *question)
        return;

    question->name[sizeof question->name - 1] = '\0';
    server_watch(server, socket, 0);
    Asker **link = &server->modules->waiting;
    while (*link)
        link = &(*link)->next;
    *link = asker;
    if (server->modules->waiting == asker)
        ask_for_first(server);
}

static void accept_asker(Server *server, FdWatch *listener)
{
    int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    send(fd, "", 1, MSG_NOSIGNAL);
    Asker *asker = allocate(1, sizeof *asker);
    asker->socket = (FdWatch){.fd = fd, .ready = take_question, .data = asker};
    server_watch(server, &asker->socket, EPOLLIN);
}

void handle_answer(Server *server, Frame *frame)
{
    size_t size;
    const void *bytes = frame_bytes(frame, &size);
    Asker *asker = server->modules->waiting;
    if (!asker)
        return;
    wire_append(&asker->answer, bytes, size);
    if (size > 0)
        return;

    asker->socket.ready = send_answer;
    server_watch(server, &asker->socket, EPOLLOUT);
    server->modules->waiting = asker->next;
    if (asker->next)
        ask_for_first(server);
}

void module_relay_listen(Server *server)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = MODULE_SOCKET};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* A kernel without CONFIG_UNIX can do everything else, and modprobe says what is wrong. */
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
                    chmod(MODULE_SOCKET, 0666) < 0 || listen(fd, SOMAXCONN) < 0))
        fd_close(&fd);
    server->modules = allocate(1, sizeof *server->modules);
    server->modules->listener = (FdWatch){.fd = fd, .ready = accept_asker};
    server_watch(server, &server->modules->listener, EPOLLIN);
}
