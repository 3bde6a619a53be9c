/* A new process, from its first instruction to its program or its work. */
#include "guest/agent/processes/spawn.h"

#include "guest/workloads/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* The agent's own is far higher, and would break programs that use select(). */
static const struct rlimit usual_file_limit = {1024, 1 << 19};

static const char *const default_environment[] = {
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME=/root",
    "TERM=linux",
    NULL,
};

static void close_from(int first)
{
    syscall(SYS_close_range, first, ~0U, 0);
}

static void wait_at_gate(const Launch *launch)
{
    while (*launch->gate == launch->gate_closed)
        futex_wait(launch->gate, launch->gate_closed);
}

static void take_streams(const Launch *launch)
{
    if (launch->pty)
        ioctl(launch->streams[0], TIOCSCTTY, 0);
    for (int stream = 0; stream < 3; stream++) {
        int fd = launch->streams[launch->pty ? 0 : stream];
        dup2(fd >= 0 ? fd : open("/dev/null", O_RDWR), stream);
    }
    close_from(STDERR_FILENO + 1);
}

static void add_variables(const char *const *variables)
{
    for (; *variables; variables++)
        putenv((char *)*variables);
}

static _Noreturn void run_command(const Launch *launch)
{
    take_streams(launch);
    setrlimit(RLIMIT_NOFILE, &usual_file_limit);
    clearenv();
    add_variables(default_environment);
    add_variables(launch->env);
    wait_at_gate(launch);

    if (!*launch->cwd || chdir(launch->cwd) == 0)
        execvp(launch->argv[0], (char *const *)launch->argv);
    int cause = errno;
    dprintf(STDERR_FILENO, "coldread: cannot run %s in the guest: %s\n", launch->argv[0],
            strerror(cause));
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* The pipes were made in order, each on the lowest free descriptor, so no move clobbers another. */
static _Noreturn void run_worker(const Launch *launch, Worker *worker)
{
    int next = STDERR_FILENO + 1;
    for (size_t i = 0; launch->kind->uses_pipes && i < COUNT_OF(worker->pipes); i++)
        for (size_t end = 0; end < 2; end++)
            worker->pipes[i][end] = dup2(worker->pipes[i][end], next++);
    close_from(next);
    if (launch->held)
        worker_map_shared_pages(worker);
    worker_prepare(worker);
    if (launch->held)
        ++*launch->arrived;
    wait_at_gate(launch);
    worker_run(worker, launch->kind);
}

void child_run(const Launch *launch, Worker *worker)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    if (worker)
        run_worker(launch, worker);
    run_command(launch);
}
