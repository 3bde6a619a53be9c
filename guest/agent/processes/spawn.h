/* The processes that the agent starts: launch.c decodes the request, spawn.c makes them,
 * child.c is their first code, streams.c carries their input and output, control.c and move.c act
 * on them as they run, purge.c empties their cgroups, and reap.c reports their ends. */
#pragma once

#include "guest/agent/processes/records.h"
#include "guest/agent/server.h"
#include "guest/workloads/kinds.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#define NEVER UINT64_MAX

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
    WorkerRecord *record; /* NULL for a command */
    uint64_t record_phys;
} Task;

/* Kept for good, since descendants can outlive the first process. */
struct Spawn {
    uint32_t id;
    Spawn *next;
    const WorkKind *kind; /* NULL for a command */
    char *cgroup;
    Task *tasks;
    size_t task_count, alive;
    int status;          /* as wait() gives it */
    const char *problem; /* in a worker's record */
    bool held, stopped;
    bool starting;        /* more of its tasks are to come */
    bool ended_by_itself; /* its first task ended before it was stopped */
    uint64_t lifetime_ns;
    uint64_t stop_at_ns, kill_at_ns;

    Watch input, outputs[2];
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

typedef struct Spawns {
    Spawn *all;
    void *by_id, *by_pid; /* for tsearch() */
    Gates *gates;
    bool gate_in_use[SET_UP_GATES];
    uint32_t workers_held; /* in all, so far */
    RecordPool records;
    uint64_t next_timer_ns;
    struct Purge *purges;
} Spawns;

/* A spawn request, decoded, and what its children inherit. */
typedef struct {
    uint32_t id;
    const char *cgroup;
    bool held;
    uint64_t lifetime_ns;
    SpawnPolicy policy;
    SchedAttributes sched;
    cpu_set_t affinity; /* empty to leave it alone */

    const WorkKind *kind;
    uint64_t count, values[WORK_MAX_PARAMS];

    const char **argv, **env;
    const char *cwd;
    SpawnInput input;
    bool pty;
    struct winsize window;

    int cgroup_fd;
    int streams[3]; /* the child's ends; -1 for /dev/null */
    _Atomic uint32_t *gate, *arrived;
    uint32_t gate_closed; /* the gate's value until it opens */
} Launch;

/* Its strings point into @frame, which is marked bad if the request is. Clear it either way. */
void launch_read(Frame *frame, Launch *launch);
void launch_clear(Launch *launch);
void launch_read_cpus(Frame *frame, cpu_set_t *cpus);

Spawns *spawns_new(void);

/* NULL if there is none. Only a task that is alive is found. */
Spawn *spawns_find(Spawns *spawns, uint32_t id);
Task *spawns_find_task(Spawns *spawns, pid_t pid);

/* Makes a task that has ended unfindable. */
void spawns_forget_task(Spawns *spawns, Task *task);

/* Refuses the request @frame if there is no such spawn. */
Spawn *spawns_find_or_refuse(Server *server, const Frame *frame, uint32_t id);

/* Reaps the children that have ended, and tells the host of each spawn that has none left. */
void spawns_reap(Server *server);

/* What a new process does. @worker is NULL for a command. */
_Noreturn void child_run(const Launch *launch, Worker *worker);

/* Makes a command's pipes or terminal. */
bool streams_open(Spawn *spawn, Launch *launch);
void streams_close(Server *server, Spawn *spawn);
void streams_watch(Server *server, Spawn *spawn);

/* Sends the output that an ended spawn left behind. */
void streams_drain(Server *server, Spawn *spawn);

/* The link has room again. */
void streams_resume(Server *server);

void control_start_lifetime(Spawns *spawns, Spawn *spawn, uint64_t start_ns);

/* Unlike a list of processes, a process group is killed whole, however fast it forks. */
void control_kill_groups(Spawn *spawn);

/* Call it before a write to @path that the host asked for. */
void purge_note_write(Spawns *spawns, const char *path);

/* Each does what is due, and returns when something next will be, or NEVER. The first includes the
 * second. */
uint64_t control_run_timers(Server *server);
uint64_t purges_run(Server *server);
