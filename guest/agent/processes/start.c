/* Makes the processes of a spawn, and lets them go. */
#include "guest/agent/processes/backstop.h"
#include "guest/agent/processes/streams.h"
#include "guest/workloads/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define GATHER_POLLS 200
#define GATHER_POLL_US 1000

static const char *const policy_names[SPAWN_POLICY_COUNT] = {"other", "batch",    "idle", "fifo",
                                                             "rr",    "deadline", "ext"};

static size_t count_workers(const SpawnRequest *request)
{
    return request->kind ? request->count * work_team_size(request->kind, request->values) : 0;
}

static Spawn *spawn_new(const SpawnRequest *request)
{
    Spawn *spawn = allocate(1, sizeof *spawn);
    *spawn = (Spawn){
        .id = request->id,
        .kind = request->kind,
        .cgroup = strdup(request->cgroup),
        .held = request->held,
        .starting = true,
        .lifetime_ns = request->lifetime_ns,
        .stop_at_ns = NEVER,
        .kill_at_ns = NEVER,
        .input.fd = -1,
        .outputs = {{.fd = -1}, {.fd = -1}},
    };
    size_t tasks = MAX(count_workers(request), 1);
    spawn->tasks = allocate(request->threads ? 1 : tasks, sizeof(SpawnProcess));
    spawn->records = allocate(tasks, sizeof *spawn->records);
    spawn->records_phys = allocate(tasks, sizeof *spawn->records_phys);
    return spawn;
}

/* Undoes a spawn that failed part of the way. Its children are still at their gate. */
static void spawn_abandon(Server *server, Spawn *spawn)
{
    for (SpawnProcess *task = spawn->tasks; task < spawn->tasks + spawn->task_count; task++) {
        if (!task->alive)
            continue;
        kill(task->pid, SIGKILL);
        spawns_forget_task(server->spawns, task);
    }
    streams_close(server, spawn);
    free(spawn->tasks);
    free(spawn->records);
    free(spawn->records_phys);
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
static bool set_up_task(Server *server, const SpawnRequest *request, pid_t pid)
{
    struct rlimit mark = {.rlim_cur = MARK_BASE + request->id, .rlim_max = MARK_BASE + request->id};
    prlimit(pid, MARK_LIMIT, &mark, NULL);
    if (CPU_COUNT(&request->affinity) > 0 &&
        sched_setaffinity(pid, sizeof request->affinity, &request->affinity) < 0)
        return server_refuse(
            server, request->id,
            "cannot set the affinity (one of its CPUs must be online and in the cpuset of %s)",
            request->cgroup);
    if ((request->policy != SPAWN_POLICY_OTHER || request->sched.nice != 0) &&
        !sched_apply(pid, request->sched))
        return server_refuse(server, request->id, "cannot set the policy %s%s",
                             policy_names[request->policy], sched_hint(request->policy));
    return true;
}

/* @worker and its @records are NULL for a command. */
static bool start_task(Server *server, Spawn *spawn, const SpawnRequest *request, Worker *worker,
                       WorkerRecord **records)
{
    struct clone_args arguments = {
        .flags = CLONE_INTO_CGROUP,
        .exit_signal = SIGCHLD,
        .cgroup = request->cgroup_fd,
    };
    /* The child inherits the name, so it has it even if it never runs. */
    prctl(PR_SET_NAME, request->kind ? request->comm : basename(request->argv[0]));
    pid_t pid = (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
    if (pid == 0)
        child_run(request, worker);
    prctl(PR_SET_NAME, AGENT_NAME);
    if (pid < 0)
        return server_refuse(server, request->id, "cannot start a process in %s%s", request->cgroup,
                             errno == EBUSY ? " (it hands controllers down to its children)" : "");
    SpawnProcess *task = spawn_add_task(spawn, pid);
    if (worker) {
        task->records = records;
        task->record_count = request->threads ? spawn->record_count : 1;
    }
    return set_up_task(server, request, pid);
}

static bool start_command(Server *server, Spawn *spawn, SpawnRequest *request)
{
    if (*request->cwd && !folder_make(request->cwd))
        return server_refuse(server, request->id, "cannot make the working directory %s",
                             request->cwd);
    if (!streams_open(spawn, request))
        return server_refuse(server, request->id, "cannot make a %s",
                             request->pty ? "terminal" : "pipe");
    if (!start_task(server, spawn, request, NULL, NULL))
        return false;
    if (spawn->lifetime_ns)
        backstop_start(spawn, request);
    return true;
}

/* Returns the first of them, or NULL. */
static WorkerRecord *add_records(Server *server, Spawn *spawn, const SpawnRequest *request,
                                 size_t count)
{
    struct stat cgroup; /* whose inode number is its id */
    if (fstat(request->cgroup_fd, &cgroup) < 0)
        return NULL;
    WorkerRecord *first = record_pool_take(&server->spawns->records, count,
                                           spawn->records_phys + spawn->record_count);
    for (size_t i = 0; first && i < count; i++) {
        WorkerRecord *record = worker_record_at(first, i);
        record->cgroup_id = cgroup.st_ino;
        spawn->records[spawn->record_count++] = record;
    }
    return first;
}

/* They do not get the heap, so all that they need is copied to the stack. */
static bool start_processes(Server *server, Spawn *spawn, SpawnRequest request, Worker worker)
{
    WorkerRecord **records = spawn->records + spawn->record_count - worker.team_size;
    worker.values = request.values;
    bool started = !request.kind->uses_pipes || worker_open_pipes(&worker) ||
                   server_refuse(server, request.id, "cannot make a worker's pipes");
    for (; started && worker.member < worker.team_size; worker.member++)
        started = start_task(server, spawn, &request, &worker, records + worker.member);
    for (size_t i = 0; i < COUNT_OF(worker.pipes); i++) {
        fd_close(&worker.pipes[i][0]);
        fd_close(&worker.pipes[i][1]);
    }
    return started;
}

/* One team of processes, or the one process that makes the threads of all the teams. */
static bool start_workers(Server *server, Spawn *spawn, const SpawnRequest *request)
{
    Worker first = worker_new(request->kind, request->values);
    size_t teams = request->threads ? request->count : 1;
    first.team = add_records(server, spawn, request, teams * first.team_size);
    if (!first.team)
        return server_refuse(server, request->id, "cannot set up a worker");
    return request->threads ? start_task(server, spawn, request, &first, spawn->records)
                            : start_processes(server, spawn, *request, first);
}

static void release(Spawns *spawns, Spawn *spawn, uint64_t now)
{
    spawn->held = false;
    spawn->released_ns = now;
    for (size_t i = 0; i < spawn->record_count; i++)
        if (!spawn->records[i]->ended_ns)
            spawn->records[i]->due_ns = now;
    if (spawn->lifetime_ns) {
        spawn->stop_at_ns = now + spawn->lifetime_ns;
        spawns->next_timer_ns = MIN(spawns->next_timer_ns, spawn->stop_at_ns);
    }
}

/* The answer goes first, since the work may be such that the agent never runs again. */
static void open_gate(Server *server, _Atomic uint32_t *gate)
{
    server_flush(server);
    ++*gate;
    futex_wake(gate, INT_MAX);
}

static void finish_startup(Server *server, Spawn *spawn, _Atomic uint32_t *gate)
{
    Spawns *spawns = server->spawns;
    spawns_add(spawns, spawn);
    if (spawn->held)
        spawns->workers_held += spawn->record_count;
    streams_watch(server, spawn);

    wire_begin(&server->out, REPLY_DONE, spawn->id);
    size_t count = MAX(spawn->task_count, spawn->record_count);
    wire_put_number(&server->out, count);
    for (size_t i = 0; i < count; i++) {
        wire_put_number(&server->out, spawn->tasks[MIN(i, spawn->task_count - 1)].pid);
        wire_put_number(&server->out, spawn->records_phys[i]);
    }
    wire_end(&server->out);

    if (!spawn->held) {
        release(spawns, spawn, now_ns());
        open_gate(server, gate);
    }
}

/* A command is started in the first slice, while the strings of its request still exist. */
typedef struct {
    Job job;
    SpawnRequest request;
    Spawn *spawn;
    size_t gate;
} Startup;

static bool begin_slice(Server *server, Spawn *spawn, SpawnRequest *request)
{
    if (request->cgroup_fd < 0)
        request->cgroup_fd = open(request->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (request->cgroup_fd < 0)
        return server_refuse(server, request->id, "cannot open the cgroup %s", request->cgroup);
    errno = ESRCH;
    if (spawn->alive < spawn->task_count)
        return server_refuse(server, spawn->id, "a worker got signal %d before it was let go",
                             WTERMSIG(spawn->status));
    return request->kind || start_command(server, spawn, request);
}

static bool advance_startup(Server *server, Job *job, uint64_t until_ns)
{
    Startup *startup = (Startup *)job;
    SpawnRequest *request = &startup->request;
    Spawn *spawn = startup->spawn;
    size_t first_new = spawn->task_count;
    size_t workers = count_workers(request);
    bool good = begin_slice(server, spawn, request);
    bool hides_heap = request->kind && !request->threads;
    if (hides_heap)
        footprint_hide_heap(server->spawns->footprint, true);
    while (good && spawn->record_count < workers && now_ns() < until_ns)
        good = start_workers(server, spawn, request);
    if (hides_heap)
        footprint_hide_heap(server->spawns->footprint, false);
    spawns_index_tasks(server->spawns, spawn, first_new);
    if (good && spawn->record_count < workers)
        return false;
    if (good)
        finish_startup(server, spawn, request->gate);
    else
        spawn_abandon(server, spawn);
    server->spawns->gate_in_use[startup->gate] = false;
    spawn_request_clear(request);
    return true;
}

void handle_spawn(Server *server, Frame *frame)
{
    Spawns *spawns = server->spawns;
    Startup *startup = allocate(1, sizeof *startup);
    SpawnRequest *request = &startup->request;
    spawn_request_read(frame, request);
    while (startup->gate < SET_UP_GATES && spawns->gate_in_use[startup->gate])
        startup->gate++;
    if (frame->bad || startup->gate == SET_UP_GATES) {
        errno = EAGAIN;
        server_refuse(server, frame->id, "cannot start so much at once");
        spawn_request_clear(request);
        free(startup);
        return;
    }
    spawns->gate_in_use[startup->gate] = true;
    request->gate =
        request->held ? &spawns->gates->released : &spawns->gates->set_up[startup->gate];
    request->gate_closed = *request->gate;
    request->arrived = &spawns->gates->arrived;
    startup->spawn = spawn_new(request);
    request->cgroup = startup->spawn->cgroup;
    startup->job = (Job){.id = frame->id, .advance = advance_startup};
    server_start_job(server, &startup->job);
}

static uint32_t count_not_at_gate(const Spawns *spawns)
{
    uint32_t arrived = spawns->gates->arrived;
    return spawns->workers_held > arrived ? spawns->workers_held - arrived : 0;
}

void handle_gather(Server *server, Frame *frame)
{
    for (int poll = 0; poll < GATHER_POLLS && count_not_at_gate(server->spawns) > 0; poll++)
        usleep(GATHER_POLL_US);
    wire_begin(&server->out, REPLY_DONE, frame->id);
    wire_put_number(&server->out, count_not_at_gate(server->spawns));
    wire_end(&server->out);
}

void handle_release(Server *server, Frame *frame)
{
    uint64_t now = now_ns();
    for (Spawn *spawn = server->spawns->all; spawn; spawn = spawn->next)
        if (spawn->held)
            release(server->spawns, spawn, now);
    server_done(server, frame->id);
    open_gate(server, &server->spawns->gates->released);
}
