/* The table of what the agent has started. */
#pragma once

#include "guest/agent/footprint.h"
#include "guest/agent/processes/processes.h"
#include "guest/agent/processes/records.h"
#include "guest/workloads/kinds.h"

#include <sys/resource.h>

/* A process's descendants are told by a mark that they inherit, whatever sessions and cgroups
 * they move to: the spawn's id, in a resource limit that Linux keeps and does not use. */
#define MARK_LIMIT RLIMIT_LOCKS
#define MARK_BASE (1ULL << 40)

typedef struct Spawn Spawn;

/* A child of the agent. It leads a session. */
typedef struct {
    pid_t pid;
    bool alive;
    Spawn *spawn;
    WorkerRecord **records; /* a part of its spawn's: one, or one for each of its threads */
    size_t record_count;    /* 0 for a command */
} SpawnProcess;

/* Kept for good, since descendants can outlive the first process. */
struct Spawn {
    uint32_t id;
    Spawn *next;
    const WorkKind *kind; /* NULL for a command */
    char *cgroup;
    SpawnProcess *tasks;
    size_t task_count, alive;
    WorkerRecord **records; /* of all its workers, team by team */
    uint64_t *records_phys;
    size_t record_count;
    int status;          /* as wait() gives it */
    const char *problem; /* in a worker's record */
    bool held, stopped;
    bool starting;        /* more of its tasks are to come */
    bool ended_by_itself; /* its first task ended before it was stopped */
    uint64_t lifetime_ns;
    pid_t backstop; /* see backstop.h; positive while there is one */
    uint64_t released_ns, stop_at_ns, kill_at_ns;

    FdWatch input, outputs[2];
    WireQueue pending; /* input that it has not taken */
    bool pty, input_ended, paused;
    bool mid_line; /* the input so far does not end in a newline */
};

#define SET_UP_GATES 64

/* Counters that children wait on, in memory that they share with the agent. */
typedef struct {
    /* Each spawn that is being set up has one of these to itself, which rises when it is done. */
    _Atomic uint32_t set_up[SET_UP_GATES];
    _Atomic uint32_t released; /* how many times held work has been let go */
    _Atomic uint32_t arrived;  /* how many held workers have reached the gate */
} Gates;

struct Spawns {
    Spawn *all;
    void *by_id, *by_pid; /* for tsearch() */
    Gates *gates;
    bool gate_in_use[SET_UP_GATES];
    uint32_t workers_held; /* in all, so far */
    RecordPool records;
    Footprint footprint;
    uint64_t next_timer_ns; /* no spawn is to be stopped or killed before this */
    struct Purge *purges;
    bool congested; /* output was held back because the link is full */
};

/* NULL if there is none. Only a task that is alive is found. */
Spawn *spawns_find(Spawns *spawns, uint32_t id);
SpawnProcess *spawns_find_task(Spawns *spawns, pid_t pid);

/* Adds a process that has just been made to @spawn, and returns it. */
SpawnProcess *spawn_add_task(Spawn *spawn, pid_t pid);

/* Makes the tasks of @spawn findable, from the one numbered @first on. It allocates, so call it
 * after a batch of forks: each child keeps a copy of every page that changes before the next. */
void spawns_index_tasks(Spawns *spawns, Spawn *spawn, size_t first);

/* Adds a spawn that has all its processes. */
void spawns_add(Spawns *spawns, Spawn *spawn);

/* Makes a task that has ended unfindable. */
void spawns_forget_task(Spawns *spawns, SpawnProcess *task);

/* Refuses the request @frame if there is no such spawn. */
Spawn *spawns_find_or_refuse(Server *server, const Frame *frame, uint32_t id);

/* Records that the workers of @task end now, unless they have already. */
void spawn_process_note_end(const SpawnProcess *task, uint64_t now);

/* Unlike a list of processes, a process group is killed whole, however fast it forks. */
void spawn_kill_groups(Spawn *spawn);
