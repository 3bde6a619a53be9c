/* A new process, from its first instruction to its program or its work. */
#include "guest/agent/processes/request.h"

#include "guest/workloads/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/magic.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define THREAD_STACK_BYTES (256 << 10)

/* The agent's own is far higher, and would break programs that use select(). */
static const struct rlimit usual_file_limit = {.rlim_cur = 1024, .rlim_max = 1 << 19};

static const char *const default_environment[] = {
    ("PATH=" AGENT_SYSTEM_PATH ":" AGENT_APPLETS),
    "HOME=/root",
    "TERM=linux",
    NULL,
};

static void add_variables(const char *const *variables)
{
    for (; *variables; variables++)
        putenv((char *)*variables);
}

/* Whether coldread made @home only on the way to something in it, such as the working directory. */
static bool is_stand_in(const char *home)
{
    struct statfs holder;
    return strncmp(home, "/home/", strlen("/home/")) == 0 && statfs(home, &holder) == 0 &&
           (holder.f_type == TMPFS_MAGIC || holder.f_type == RAMFS_MAGIC);
}

/* A home that the guest lacks is made, unless the account is meant to have none. */
static void prepare_home(const RequestedUser *user)
{
    bool made = strcmp(user->home, "/nonexistent") != 0 && access(user->home, F_OK) < 0 &&
                folder_make(user->home);
    if ((made || is_stand_in(user->home)) && chown(user->home, user->uid, user->gid) < 0)
        dprintf(STDERR_FILENO, "coldread: cannot give %s to %s: %s\n", user->home, user->name,
                strerror(errno));
    setenv("HOME", user->home, true);
    setenv("USER", user->name, true);
    setenv("LOGNAME", user->name, true);
}

static bool become(const RequestedUser *user)
{
    return setgroups(user->group_count, user->groups) == 0 && setgid(user->gid) == 0 &&
           setuid(user->uid) == 0;
}

static _Noreturn void run_command(const SpawnRequest *request)
{
    if (request->pty)
        ioctl(request->streams[0], TIOCSCTTY, 0);
    for (int stream = 0; stream < 3; stream++) {
        int fd = request->streams[request->pty ? 0 : stream];
        dup2(fd >= 0 ? fd : open("/dev/null", O_RDWR), stream);
        /* Opening /dev/stderr opens the pipe anew, which any user that it becomes must be able to.
         */
        fchmod(stream, 0666);
    }
    fd_close_from(STDERR_FILENO + 1);

    setrlimit(RLIMIT_NOFILE, &usual_file_limit);
    clearenv();
    add_variables(default_environment);
    if (*request->user.name)
        prepare_home(&request->user);
    add_variables(request->env);
    spawn_request_await_gate(request);

    if ((!*request->cwd || chdir(request->cwd) == 0) &&
        (!*request->user.name || become(&request->user)))
        execvp(request->argv[0], (char *const *)request->argv);
    int cause = errno;
    dprintf(STDERR_FILENO, "coldread: cannot run %s in the guest%s%s: %s\n", request->argv[0],
            *request->user.name ? " as " : "", request->user.name, strerror(cause));
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static _Noreturn void begin_work(const SpawnRequest *request, Worker *worker)
{
    if (request->held)
        worker_map_shared_pages(worker);
    worker_prepare(worker);
    if (request->held)
        ++*request->arrived;
    spawn_request_await_gate(request);
    worker_run(worker, request->kind, request->lifetime_ns);
}

/* A new mapping goes as high as there is room, and so next to the program: see footprint.h. */
static void bring_records_near(Worker *worker)
{
    size_t offset = (uintptr_t)worker->team % getpagesize();
    char *pages = mremap((char *)worker->team - offset, 0,
                         offset + (size_t)worker->team_size * WORKER_RECORD_BYTES, MREMAP_MAYMOVE);
    if (pages != MAP_FAILED)
        worker->team = (WorkerRecord *)(pages + offset);
    worker->record = worker_mate(worker, worker->member);
}

/* The pipes were made in order, each on the lowest free descriptor, so no move clobbers another. */
static _Noreturn void run_worker(const SpawnRequest *request, Worker *worker)
{
    int next = STDERR_FILENO + 1;
    for (size_t i = 0; request->kind->uses_pipes && i < COUNT_OF(worker->pipes); i++)
        for (size_t end = 0; end < 2; end++)
            worker->pipes[i][end] = dup2(worker->pipes[i][end], next++);
    fd_close_from(next);
    bring_records_near(worker);
    begin_work(request, worker);
}

typedef struct {
    const SpawnRequest *request;
    Worker worker;
} WorkerThread;

/* The agent sets up only the first thread, and perhaps after that has made this one. */
static void *run_thread(void *data)
{
    WorkerThread *thread = data;
    const SpawnRequest *request = thread->request;
    if ((CPU_COUNT(&request->affinity) > 0 &&
         sched_setaffinity(0, sizeof request->affinity, &request->affinity) < 0) ||
        !sched_apply(0, request->sched))
        worker_fail(&thread->worker, "cannot set a thread's affinity and policy");
    begin_work(request, &thread->worker);
}

static _Noreturn void run_threads(const SpawnRequest *request, const Worker *first)
{
    size_t count = request->count * first->team_size;
    WorkerThread *threads = allocate(count, sizeof *threads);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    fd_close_from(STDERR_FILENO + 1);

    for (size_t i = 0; i < count; i++) {
        Worker *worker = &threads[i].worker;
        unsigned member = i % first->team_size;
        threads[i] = (WorkerThread){.request = request, .worker = *first};
        worker->member = member;
        worker->team = worker_record_at(first->team, i - member);
        worker->record = worker_mate(worker, member);
        if (member > 0)
            memcpy(worker->pipes, threads[i - member].worker.pipes, sizeof worker->pipes);
        else if (request->kind->uses_pipes && !worker_open_pipes(worker))
            worker_fail(worker, "cannot make its pipes");
        pthread_t id;
        errno = i > 0 ? pthread_create(&id, &attributes, run_thread, &threads[i]) : 0;
        if (errno)
            worker_fail(worker, "cannot start its thread");
    }
    begin_work(request, &threads[0].worker);
}

void child_run(const SpawnRequest *request, Worker *worker)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* A session costs a task group of the scheduler's, with a runqueue for each CPU. */
    if (worker)
        setpgid(0, 0);
    else
        setsid();
    if (worker && request->threads)
        run_threads(request, worker);
    if (worker)
        run_worker(request, worker);
    run_command(request);
}
