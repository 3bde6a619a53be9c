#include "guest/agent/processes/spawn.h"

#include "guest/agent/init.h"
#include "guest/workloads/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sched.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define AGENT_COMM "coldread-agent"
#define GATHER_POLLS 200
#define GATHER_POLL_US 1000

static const char *const policy_names[] = SPAWN_POLICY_NAMES;

static int compare_ids(const void *a, const void *b)
{
    uint32_t left = ((const Spawn *)a)->id, right = ((const Spawn *)b)->id;
    return (left > right) - (left < right);
}

static int compare_pids(const void *a, const void *b)
{
    return ((const Task *)a)->pid - ((const Task *)b)->pid;
}

Spawns *spawns_new(void)
{
    Spawns *spawns = allocate(1, sizeof *spawns);
    spawns->next_timer_ns = NEVER;
    spawns->gates =
        mmap(NULL, sizeof(Gates), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (spawns->gates == MAP_FAILED)
        init_die("cannot map shared memory: %s", strerror(errno));
    prctl(PR_SET_NAME, AGENT_COMM);
    return spawns;
}

Spawn *spawns_find(Spawns *spawns, uint32_t id)
{
    Spawn **found = tfind(&(Spawn){.id = id}, &spawns->by_id, compare_ids);
    return found ? *found : NULL;
}

Task *spawns_find_task(Spawns *spawns, pid_t pid)
{
    Task **found = tfind(&(Task){.pid = pid}, &spawns->by_pid, compare_pids);
    return found ? *found : NULL;
}

void spawns_forget_task(Spawns *spawns, Task *task)
{
    tdelete(task, &spawns->by_pid, compare_pids);
    task->alive = false;
}

Spawn *spawns_find_or_refuse(Server *server, const Frame *frame, uint32_t id)
{
    Spawn *spawn = spawns_find(server->spawns, id);
    errno = ESRCH;
    if (!spawn)
        server_refuse(server, frame->id, "cannot find spawn %u", id);
    return spawn;
}

static Spawn *spawn_new(const Launch *launch)
{
    Spawn *spawn = allocate(1, sizeof *spawn);
    *spawn = (Spawn){
        .id = launch->id,
        .kind = launch->kind,
        .cgroup = strdup(launch->cgroup),
        .held = launch->held,
        .starting = true,
        .lifetime_ns = launch->lifetime_ns,
        .stop_at_ns = NEVER,
        .kill_at_ns = NEVER,
        .input.fd = -1,
        .outputs = {{.fd = -1}, {.fd = -1}},
    };
    size_t tasks = launch->kind ? launch->count * work_team_size(launch->kind, launch->values) : 1;
    spawn->tasks = allocate(tasks, sizeof(Task));
    return spawn;
}

/* Undoes a spawn that failed part of the way. Its children are still at their gate. */
static void spawn_abandon(Server *server, Spawn *spawn)
{
    for (Task *task = spawn->tasks; task < spawn->tasks + spawn->task_count; task++) {
        if (!task->alive)
            continue;
        kill(task->pid, SIGKILL);
        spawns_forget_task(server->spawns, task);
    }
    streams_close(server, spawn);
    free(spawn->tasks);
    free(spawn->cgroup);
    free(spawn);
}

static const char *sched_hint(SpawnPolicy policy)
{
    if (policy == SPAWN_POLICY_DEADLINE && errno == EPERM)
        return " (its affinity and cpuset must span a whole scheduling domain)";
    if (policy == SPAWN_POLICY_DEADLINE && errno == EBUSY)
        return " (the CPUs have too little unreserved time)";
    if (policy == SPAWN_POLICY_EXT && errno == EINVAL)
        return " (the kernel needs CONFIG_SCHED_CLASS_EXT)";
    return "";
}

/* The agent does this to the child, so that it need not wait for the child to get a CPU. */
static bool set_up_task(Server *server, const Launch *launch, pid_t pid)
{
    struct rlimit mark = {MARK_BASE + launch->id, MARK_BASE + launch->id};
    prlimit(pid, MARK_LIMIT, &mark, NULL);
    if (CPU_COUNT(&launch->affinity) > 0 &&
        sched_setaffinity(pid, sizeof launch->affinity, &launch->affinity) < 0) {
        server_refuse(server, launch->id,
                      "cannot set the affinity (one of its CPUs must be online and in the cpuset "
                      "of %s)",
                      launch->cgroup);
        return false;
    }
    if ((launch->policy != SPAWN_POLICY_OTHER || launch->sched.nice != 0) &&
        !sched_apply(pid, launch->sched)) {
        server_refuse(server, launch->id, "cannot set the policy %s%s",
                      policy_names[launch->policy], sched_hint(launch->policy));
        return false;
    }
    return true;
}

static bool start_task(Server *server, Spawn *spawn, const Launch *launch, Worker *worker)
{
    struct clone_args arguments = {
        .flags = CLONE_INTO_CGROUP,
        .exit_signal = SIGCHLD,
        .cgroup = launch->cgroup_fd,
    };
    /* The child inherits the name, so it has it even if it never runs. */
    prctl(PR_SET_NAME, launch->kind ? launch->kind->name : basename(launch->argv[0]));
    pid_t pid = (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
    if (pid == 0)
        child_run(launch, worker);
    prctl(PR_SET_NAME, AGENT_COMM);
    if (pid < 0) {
        server_refuse(server, launch->id, "cannot start a process in %s%s", launch->cgroup,
                      errno == EBUSY ? " (it hands controllers down to its children)" : "");
        return false;
    }
    Task *task = &spawn->tasks[spawn->task_count++];
    task->pid = pid;
    task->alive = true;
    task->spawn = spawn;
    spawn->alive++;
    tsearch(task, &server->spawns->by_pid, compare_pids);
    return set_up_task(server, launch, pid);
}

static bool start_command(Server *server, Spawn *spawn, Launch *launch)
{
    if (*launch->cwd && !folder_make(launch->cwd)) {
        server_refuse(server, launch->id, "cannot make the working directory %s", launch->cwd);
        return false;
    }
    if (!streams_open(spawn, launch)) {
        server_refuse(server, launch->id, "cannot make a %s", launch->pty ? "terminal" : "pipe");
        return false;
    }
    return start_task(server, spawn, launch, NULL);
}

static bool equip_team(Server *server, Task *tasks, const Launch *launch, Worker *worker)
{
    struct stat cgroup; /* whose inode number is its id */
    if (fstat(launch->cgroup_fd, &cgroup) < 0)
        return false;
    for (unsigned i = 0; i < worker->team_size; i++) {
        tasks[i].record = record_pool_take(&server->spawns->records, &tasks[i].record_phys);
        if (!tasks[i].record || (launch->kind->uses_pipes && pipe(worker->pipes[i]) < 0))
            return false;
        tasks[i].record->cgroup_id = cgroup.st_ino;
        worker->team[i] = tasks[i].record;
    }
    return true;
}

static bool start_team(Server *server, Spawn *spawn, const Launch *launch)
{
    Worker worker = {
        .values = launch->values,
        .team_size = work_team_size(launch->kind, launch->values),
        .pipes = {{-1, -1}, {-1, -1}},
    };
    worker.team = allocate(worker.team_size, sizeof *worker.team);
    bool started = equip_team(server, spawn->tasks + spawn->task_count, launch, &worker);
    if (!started)
        server_refuse(server, launch->id, "cannot set up a worker");
    for (; started && worker.member < worker.team_size; worker.member++) {
        worker.record = worker.team[worker.member];
        started = start_task(server, spawn, launch, &worker);
    }
    for (size_t i = 0; i < COUNT_OF(worker.pipes); i++) {
        fd_close(&worker.pipes[i][0]);
        fd_close(&worker.pipes[i][1]);
    }
    free(worker.team);
    return started;
}

static void let_go(Spawns *spawns, Spawn *spawn, uint64_t now)
{
    spawn->held = false;
    for (size_t i = 0; spawn->kind && i < spawn->task_count; i++)
        if (spawn->tasks[i].alive)
            spawn->tasks[i].record->due_ns = now;
    control_start_lifetime(spawns, spawn, now);
}

/* The answer goes first, since the work may be such that the agent never runs again. */
static void open_gate(Server *server, _Atomic uint32_t *gate)
{
    server_flush(server);
    ++*gate;
    futex_wake(gate, INT_MAX);
}

static void adopt(Server *server, Spawn *spawn, _Atomic uint32_t *gate)
{
    Spawns *spawns = server->spawns;
    spawn->starting = false;
    spawn->next = spawns->all;
    spawns->all = spawn;
    if (spawn->held && spawn->kind)
        spawns->workers_held += spawn->task_count;
    tsearch(spawn, &spawns->by_id, compare_ids);
    streams_watch(server, spawn);

    wire_begin(&server->out, REPLY_DONE, spawn->id);
    wire_put_number(&server->out, spawn->task_count);
    for (size_t i = 0; i < spawn->task_count; i++) {
        wire_put_number(&server->out, spawn->tasks[i].pid);
        wire_put_number(&server->out, spawn->tasks[i].record_phys);
    }
    wire_end(&server->out);

    if (!spawn->held) {
        let_go(spawns, spawn, now_ns());
        open_gate(server, gate);
    }
}

/* A command is started in the first slice, while the strings of its request still exist. */
typedef struct {
    Job job;
    Launch launch;
    Spawn *spawn;
    size_t gate;
    uint64_t teams_made;
} Startup;

static bool open_cgroup(Server *server, Launch *launch)
{
    launch->cgroup_fd = open(launch->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (launch->cgroup_fd < 0)
        server_refuse(server, launch->id, "cannot open the cgroup %s", launch->cgroup);
    return launch->cgroup_fd >= 0;
}

static bool check_none_died(Server *server, const Spawn *spawn)
{
    errno = ESRCH;
    if (spawn->alive < spawn->task_count)
        server_refuse(server, spawn->id, "a worker got signal %d before it was let go",
                      WTERMSIG(spawn->status));
    return spawn->alive == spawn->task_count;
}

static bool advance_startup(Server *server, Job *job, uint64_t until_ns)
{
    Startup *startup = (Startup *)job;
    Launch *launch = &startup->launch;
    Spawn *spawn = startup->spawn;
    bool good = (launch->cgroup_fd >= 0 || open_cgroup(server, launch)) &&
                check_none_died(server, spawn) &&
                (launch->kind || start_command(server, spawn, launch));
    for (; good && startup->teams_made < launch->count; startup->teams_made++) {
        if (now_ns() >= until_ns)
            return false;
        good = start_team(server, spawn, launch);
    }
    if (good)
        adopt(server, spawn, launch->gate);
    else
        spawn_abandon(server, spawn);
    server->spawns->gate_in_use[startup->gate] = false;
    launch_clear(launch);
    return true;
}

void handle_spawn(Server *server, Frame *frame)
{
    Spawns *spawns = server->spawns;
    Startup *startup = allocate(1, sizeof *startup);
    Launch *launch = &startup->launch;
    launch_read(frame, launch);
    while (startup->gate < SET_UP_GATES && spawns->gate_in_use[startup->gate])
        startup->gate++;
    if (frame->bad || startup->gate == SET_UP_GATES) {
        errno = EAGAIN;
        server_refuse(server, frame->id, "cannot start so much at once");
        launch_clear(launch);
        free(startup);
        return;
    }
    spawns->gate_in_use[startup->gate] = true;
    launch->gate = launch->held ? &spawns->gates->released : &spawns->gates->set_up[startup->gate];
    launch->gate_closed = *launch->gate;
    launch->arrived = &spawns->gates->arrived;
    startup->spawn = spawn_new(launch);
    launch->cgroup = startup->spawn->cgroup;
    startup->job = (Job){.id = frame->id, .advance = advance_startup};
    server_start_job(server, &startup->job);
}

static uint32_t count_latecomers(const Spawns *spawns)
{
    uint32_t arrived = spawns->gates->arrived;
    return spawns->workers_held > arrived ? spawns->workers_held - arrived : 0;
}

void handle_gather(Server *server, Frame *frame)
{
    for (int poll = 0; poll < GATHER_POLLS && count_latecomers(server->spawns) > 0; poll++)
        usleep(GATHER_POLL_US);
    wire_begin(&server->out, REPLY_DONE, frame->id);
    wire_put_number(&server->out, count_latecomers(server->spawns));
    wire_end(&server->out);
}

void handle_release(Server *server, Frame *frame)
{
    uint64_t now = now_ns();
    for (Spawn *spawn = server->spawns->all; spawn; spawn = spawn->next)
        if (spawn->held)
            let_go(server->spawns, spawn, now);
    server_done(server, frame->id);
    open_gate(server, &server->spawns->gates->released);
}
