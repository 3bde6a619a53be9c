#include "guest/agent/processes/backstop.h"

#include "guest/agent/init.h"
#include "guest/agent/processes/pids.h"
#include "guest/workloads/worker.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

void backstop_start(Spawn *spawn, const SpawnRequest *request)
{
    spawn->backstop = init_fork_helper();
    if (spawn->backstop != 0)
        return;
    fd_close_from(STDERR_FILENO + 1);
    spawn_request_await_gate(request);
    struct timespec wait = timespec_of(spawn->lifetime_ns + WORK_OVERTIME_NS);
    nanosleep(&wait, NULL);
    pids_signal(pids_of_spawn(spawn), SIGSTOP);
    /* Its pid must not be reused before it has been cancelled. */
    for (;;)
        pause();
}

void backstop_cancel(Spawn *spawn)
{
    if (spawn->backstop <= 0)
        return;
    kill(spawn->backstop, SIGKILL);
    spawn->backstop = 0;
    if (now_ns() >= spawn->released_ns + spawn->lifetime_ns + WORK_OVERTIME_NS)
        pids_signal(pids_of_spawn(spawn), SIGCONT);
}
