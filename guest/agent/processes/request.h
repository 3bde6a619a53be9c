#pragma once

#include "guest/system.h"
#include "guest/wire.h"
#include "guest/workloads/kinds.h"

#include <sched.h>
#include <sys/ioctl.h>

typedef struct {
    const char *name; /* empty to stay root */
    const char *home;
    uid_t uid;
    gid_t gid, *groups;
    size_t group_count;
} RequestedUser;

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
    bool threads; /* all its workers are to be threads of one process */
    char comm[WORK_MAX_COMM_BYTES + 1];

    const char **argv, **env;
    const char *cwd;
    SpawnInput input;
    bool pty;
    struct winsize window;
    RequestedUser user;

    int cgroup_fd;
    int streams[3]; /* the child's ends; -1 for /dev/null */
    _Atomic uint32_t *gate, *arrived;
    uint32_t gate_closed; /* the gate's value until it opens */
} SpawnRequest;

/* Its strings point into @frame, which is marked bad if the request is. Clear it either way. */
void spawn_request_read(Frame *frame, SpawnRequest *request);
void spawn_request_clear(SpawnRequest *request);

/* For a child: returns once the work has been let go. */
void spawn_request_await_gate(const SpawnRequest *request);

/* Reads a list of CPUs. */
void frame_cpus(Frame *frame, cpu_set_t *cpus);

/* What a new process does. @worker is NULL for a command. With threads it is the first, and its
 * team is followed by the records of all the other teams. */
_Noreturn void child_run(const SpawnRequest *request, Worker *worker);
