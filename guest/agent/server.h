/* The agent's event loop, and its end of the link. It never waits for another task, since under
 * a broken scheduler no other task may run. */
#pragma once

#include "guest/agent/system.h"
#include "guest/wire.h"

typedef struct Server Server;

/* A descriptor, and what to do when it is ready. */
typedef struct Watch {
    int fd;
    uint32_t events; /* that it is being watched for */
    void (*ready)(Server *server, struct Watch *watch);
    void *data;
} Watch;

/* A request that takes long. It is done in slices, between which other requests are served. */
typedef struct Job {
    struct Job *next;
    uint32_t id;          /* of its request */
    uint64_t reported_ns; /* when the host was last told that it is making progress */
    /* Works until about @until_ns. True once it has answered; the server then frees it. */
    bool (*advance)(Server *server, struct Job *job, uint64_t until_ns);
} Job;

struct Server {
    int epoll;
    Watch port, children;
    WireQueue in, out;
    WireQueue facts; /* the answer to a greeting, once it is known */
    struct Spawns *spawns;
    Job *jobs;
    struct Writer *writers; /* see handle_write_aside() */
    bool congested;         /* output was held back because the link is full */
};

/* Serves the host for ever. */
_Noreturn void server_run(int port);

/* With no @events, stops watching. */
void server_watch(Server *server, Watch *watch, uint32_t events);
void server_close(Server *server, Watch *watch);

/* Takes @job, which is the start of a block from allocate(), and gives it its first slice. */
void server_start_job(Server *server, Job *job);

/* Sends what the link will take without blocking. */
void server_flush(Server *server);
bool server_link_is_full(const Server *server);

/* Blocks while the link is full. */
void server_make_room(Server *server);

/* Each ends a request. A refusal's message is followed by errno's text. */
void server_done(Server *server, uint32_t id);
void server_refuse(Server *server, uint32_t id, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The handlers of requests and notices. */
typedef void Handler(Server *server, Frame *frame);

Handler handle_hello, handle_write_aside;
Handler handle_write, handle_read, handle_list, handle_mkdir, handle_rmdir, handle_put,
    handle_symlink, handle_module;
Handler handle_spawn, handle_gather, handle_release;
Handler handle_signal, handle_stop, handle_move, handle_affinity, handle_kill;
Handler handle_input, handle_resize, handle_pause;

/* Answers for the child @pid, which has ended with @status, if handle_write_aside() made it. */
void writers_reap(Server *server, pid_t pid, int status);
