/* Tells the host how each spawn ended. */
#include "guest/agent/processes/streams.h"
#include "guest/workloads/worker.h"

#include <signal.h>

/* A worker never ends by itself, so one that does takes the rest of its work with it. */
static void note_worker_end(Spawn *spawn, const SpawnProcess *task)
{
    worker_tidy(spawn->cgroup, task->pid);
    spawn_process_note_end(task, now_ns());
    for (size_t i = 0; i < task->record_count; i++) {
        WorkerRecord *record = task->records[i];
        record->problem[sizeof record->problem - 1] = '\0';
        if (*record->problem && !spawn->problem)
            spawn->problem = record->problem;
    }
    /* Its children would outlive it. */
    kill(-task->pid, SIGKILL);
    if (spawn->stopped || spawn->alive != spawn->task_count)
        return;
    for (size_t i = 0; i < spawn->task_count; i++)
        if (spawn->tasks[i].alive)
            kill(spawn->tasks[i].pid, SIGKILL);
}

bool spawns_note_exit(Server *server, pid_t pid, int status)
{
    SpawnProcess *task = spawns_find_task(server->spawns, pid);
    if (!task)
        return false;
    Spawn *spawn = task->spawn;
    spawns_forget_task(server->spawns, task);
    if (spawn->alive == spawn->task_count) {
        spawn->status = status;
        spawn->ended_by_itself = !spawn->stopped;
    }
    if (spawn->kind)
        note_worker_end(spawn, task);
    if (--spawn->alive > 0 || spawn->starting)
        return true;

    uint64_t elapsed_ns = spawn->released_ns ? now_ns() - spawn->released_ns : 0;
    streams_drain(server, spawn);
    wire_begin(&server->out, EVENT_EXIT, spawn->id);
    wire_put_number(&server->out, spawn->status);
    wire_put_number(&server->out, !spawn->ended_by_itself);
    wire_put_string(&server->out, spawn->problem);
    wire_put_number(&server->out, elapsed_ns);
    wire_end(&server->out);
    return true;
}
