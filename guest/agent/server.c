#include "guest/agent/server.h"

#include "guest/agent/init.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define LINK_FULL_BYTES (2 * PROTOCOL_CHUNK)
#define PORT_READ_BYTES 16384
#define HOST_AWAY_POLL_US 10000
#define JOB_REPORT_NS (500 * NS_PER_MS)
#define JOB_SLICE_NS (10 * NS_PER_MS)

/* The port reports a hang-up for as long as the host is away, as it is while a VM is saved. Being
 * told only of changes, the loop sleeps through that and wakes when the host is back. */
#define PORT_EVENTS (EPOLLIN | EPOLLOUT | EPOLLET)

void server_watch(Server *server, FdWatch *watch, uint32_t events)
{
    if (watch->fd < 0 || events == watch->events)
        return;
    int operation = !events ? EPOLL_CTL_DEL : watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    struct epoll_event event = {.events = events, .data.ptr = watch};
    if (epoll_ctl(server->epoll, operation, watch->fd, &event) < 0)
        init_die("cannot watch a descriptor: %s", strerror(errno));
    watch->events = events;
}

void server_close(Server *server, FdWatch *watch)
{
    /* Closing alone would leave it watched, while a child that has not yet run holds a copy. */
    server_watch(server, watch, 0);
    fd_close(&watch->fd);
}

void server_flush(Server *server)
{
    while (wire_size(&server->out) > 0) {
        ssize_t sent = write(server->port.fd, wire_head(&server->out), wire_size(&server->out));
        if (sent <= 0)
            return;
        wire_consume(&server->out, sent);
    }
}

bool server_link_is_full(const Server *server)
{
    return wire_size(&server->out) >= LINK_FULL_BYTES;
}

void server_make_room(Server *server)
{
    if (!server_link_is_full(server))
        return;
    for (server_flush(server); server_link_is_full(server); server_flush(server)) {
        struct pollfd port = {.fd = server->port.fd, .events = POLLOUT};
        if (poll(&port, 1, -1) > 0 && !(port.revents & POLLOUT))
            usleep(HOST_AWAY_POLL_US);
    }
}

void server_done(Server *server, uint32_t id)
{
    wire_begin(&server->out, REPLY_DONE, id);
    wire_end(&server->out);
}

bool server_answer(Server *server, uint32_t id, bool done, const char *format, ...)
{
    if (done) {
        server_done(server, id);
        return true;
    }
    int cause = errno;
    char what[PATH_MAX + 256], message[sizeof what + 128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    snprintf(message, sizeof message, "%s: %s", what, strerror(cause));

    wire_begin(&server->out, REPLY_REFUSED, id);
    wire_put_number(&server->out, cause);
    wire_put_string(&server->out, message);
    wire_end(&server->out);
    return false;
}

void server_report_progress(Server *server, uint32_t id, uint64_t *reported_ns)
{
    uint64_t now = now_ns();
    if (now - *reported_ns <= JOB_REPORT_NS)
        return;
    *reported_ns = now;
    wire_begin(&server->out, REPLY_DATA, id);
    wire_end(&server->out);
    server_flush(server);
}

static bool advance_job(Server *server, Job *job)
{
    server_report_progress(server, job->id, &job->reported_ns);
    return job->advance(server, job, now_ns() + JOB_SLICE_NS);
}

void server_start_job(Server *server, Job *job)
{
    job->reported_ns = now_ns();
    if (advance_job(server, job)) {
        free(job);
        return;
    }
    job->next = server->jobs;
    server->jobs = job;
}

void server_advance_jobs(Server *server)
{
    for (Job **link = &server->jobs; *link;) {
        Job *job = *link;
        if (advance_job(server, job)) {
            *link = job->next;
            free(job);
        } else {
            link = &job->next;
        }
    }
}

static void port_ready(Server *server, FdWatch *watch)
{
    ssize_t size;
    while ((size = read(watch->fd, wire_reserve(&server->in, PORT_READ_BYTES), PORT_READ_BYTES)) >
           0) {
        server->in.end += size;
        Frame frame;
        for (WireResult result; (result = wire_take(&server->in, &frame)) != WIRE_INCOMPLETE;) {
            if (result == WIRE_GARBAGE || !server->handlers[frame.type])
                init_die("the host sent something that is no request");
            server->handlers[frame.type](server, &frame);
            if (frame.bad)
                init_die("the host sent a malformed request of type %d", frame.type);
        }
        server_flush(server);
    }
}

static int milliseconds_until(uint64_t time_ns)
{
    if (time_ns == NEVER)
        return -1;
    uint64_t now = now_ns();
    uint64_t wait_ms = time_ns <= now ? 0 : (time_ns - now - 1) / NS_PER_MS + 1;
    return wait_ms > INT_MAX ? INT_MAX : (int)wait_ms;
}

void server_wait(Server *server, uint64_t until_ns)
{
    struct epoll_event events[32];
    int count = epoll_wait(server->epoll, events, COUNT_OF(events),
                           server->jobs ? 0 : milliseconds_until(until_ns));
    for (int i = 0; i < count; i++) {
        FdWatch *watch = events[i].data.ptr;
        if (watch->events)
            watch->ready(server, watch);
    }
}

void server_listen(Server *server, int port)
{
    server->port = (FdWatch){.fd = port, .ready = port_ready};
    server_watch(server, &server->port, PORT_EVENTS);
}
