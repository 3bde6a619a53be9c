#include "runner/base/process/worker.h"

#include "runner/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static gboolean redirect(int output)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
           dup2(output, STDERR_FILENO) >= 0;
}

/* Returns the last job's exit code. */
static int serve(const Pool *pool, PoolJob job, int link)
{
    int code;
    for (PoolJob next;; job.index = next.index, job.may_recur = next.may_recur) {
        code = pool->run(&job, pool->data);
        fflush(NULL);
        if (!job.may_recur || send(link, &code, sizeof code, MSG_NOSIGNAL) != sizeof code ||
            TEMP_FAILURE_RETRY(recv(link, &next, sizeof next, 0)) != sizeof next)
            break;
    }
    if (job.kept)
        pool->free_kept(job.kept);
    return code;
}

Worker worker_start(const Pool *pool, const PoolJob *job, Signals *signals)
{
    pid_t parent = getpid();
    int ends[2] = {-1, -1};
    Worker worker = {.pid = -1, .output = pool->capture ? memfd_create("output", MFD_CLOEXEC) : -1};
    fflush(NULL);
    if ((!pool->capture || fcntl(worker.output, F_SETFL, O_APPEND) == 0) &&
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0)
        worker.pid = fork();
    if (worker.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signals_release(signals);
        /* With the parent's generator, all workers would give their folders the same names. */
        GRand *fresh = g_rand_new();
        g_random_set_seed(g_rand_int(fresh));
        g_rand_free(fresh);
        close(ends[0]);
        gboolean ready = getppid() == parent && (!pool->capture || redirect(worker.output));
        _exit(ready ? serve(pool, *job, ends[1]) : EXIT_BROKEN);
    }
    if (worker.pid < 0)
        fprintf(stderr, "coldread: cannot start a process: %s\n", g_strerror(errno));
    worker.link = ends[0];
    if (ends[1] >= 0)
        close(ends[1]);
    return worker;
}

void worker_clear(Worker *worker)
{
    if (worker->link >= 0)
        close(worker->link);
    if (worker->output >= 0)
        close(worker->output);
}

gboolean worker_give(const Worker *worker, const PoolJob *job)
{
    return send(worker->link, job, sizeof *job, MSG_NOSIGNAL) == sizeof *job;
}

/* Closing would not do, because workers that were forked later have this end too. */
void worker_dismiss(const Worker *worker)
{
    shutdown(worker->link, SHUT_RDWR);
}

void worker_signal(const Worker *worker, int number)
{
    if (worker->pid < 0)
        return;
    kill(worker->pid, number);
    kill(worker->pid, SIGCONT);
}

gboolean worker_has_finished(Worker *worker, int *status)
{
    int code = 0;
    ssize_t size = recv(worker->link, &code, sizeof code, MSG_DONTWAIT);
    if (size == 0) {
        close(worker->link);
        worker->link = -1;
    }
    *status = W_EXITCODE(code, 0);
    return size == sizeof code;
}

gboolean worker_has_exited(const Worker *worker, int *status)
{
    *status = W_EXITCODE(EXIT_BROKEN, 0);
    return worker->pid < 0 || waitpid(worker->pid, status, WNOHANG) != 0;
}

GBytes *worker_take_output(const Worker *worker)
{
    if (worker->output < 0)
        return NULL;
    off_t size = lseek(worker->output, 0, SEEK_END);
    char *text = g_malloc(size);
    ssize_t got = pread(worker->output, text, size, 0);
    if (ftruncate(worker->output, 0) != 0)
        fprintf(stderr, "coldread: cannot empty a worker's log: %s\n", g_strerror(errno));
    return g_bytes_new_take(text, MAX(got, 0));
}
