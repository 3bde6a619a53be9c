/* The agent's end of the link, and the descriptors and jobs that it waits on. It never waits for
 * another task, since under a broken scheduler no other task may run. */
#pragma once

#include "guest/system.h"
#include "guest/wire.h"

typedef struct Server Server;

/* A descriptor, and what to do when it is ready. */
typedef struct FdWatch {
    int fd;
    uint32_t events; /* that it is being watched for */
    void (*ready)(Server *server, struct FdWatch *watch);
    void *data;
} FdWatch;

/* A request that takes long. It is done in slices, between which other requests are served. */
typedef struct Job {
    struct Job *next;
    uint32_t id;          /* of its request */
    uint64_t reported_ns; /* when the host was last told that it is making progress */
    /* Works until about @until_ns. True once it has answered; the server then frees it. */
    bool (*advance)(Server *server, struct Job *job, uint64_t until_ns);
} Job;

/* Serves one request or notice. */
typedef void Handler(Server *server, Frame *frame);

struct Server {
    int epoll;
    Handler *const *handlers; /* by FrameType */
    FdWatch port;
    WireQueue in, out;
    Job *jobs;

    /* The handlers' state. */
    WireQueue facts; /* the answer to a greeting, once it is known */
    struct Spawns *spawns;
    struct AsideRequest *aside;
    struct ModuleRelay *modules;
};

void server_listen(Server *server, int port);

/* Sleeps until a descriptor is ready or @until_ns comes, and serves the ready descriptors. It does
 * not sleep while there is a job. */
void server_wait(Server *server, uint64_t until_ns);

/* With no @events, stops watching. */
void server_watch(Server *server, FdWatch *watch, uint32_t events);
void server_close(Server *server, FdWatch *watch);

/* Takes @job, which is the start of a block from allocate(), and gives it its first slice. */
void server_start_job(Server *server, Job *job);

/* Gives each job a slice. */
void server_advance_jobs(Server *server);

/* Sends what the link will take without blocking. */
void server_flush(Server *server);
bool server_link_is_full(const Server *server);

/* Blocks while the link is full. */
void server_make_room(Server *server);

/* Each ends a request. A refusal's message is followed by errno's text. server_answer() refuses
 * unless @done, and returns @done. */
/* The host takes a request with no sign of progress for a hang. This gives one, unless the last was
 * a moment ago, at @reported_ns. */
void server_report_progress(Server *server, uint32_t id, uint64_t *reported_ns);

void server_done(Server *server, uint32_t id);
bool server_answer(Server *server, uint32_t id, bool done, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
#define server_refuse(server, id, ...) server_answer(server, id, false, __VA_ARGS__)
