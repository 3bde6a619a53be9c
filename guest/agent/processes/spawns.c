#include "guest/agent/processes/spawns.h"

#include "guest/agent/init.h"

#include <errno.h>
#include <search.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

static int compare_ids(const void *a, const void *b)
{
    uint32_t left = ((const Spawn *)a)->id, right = ((const Spawn *)b)->id;
    return (left > right) - (left < right);
}

static int compare_pids(const void *a, const void *b)
{
    return ((const SpawnProcess *)a)->pid - ((const SpawnProcess *)b)->pid;
}

Spawns *spawns_new(void)
{
    Spawns *spawns = allocate(1, sizeof *spawns);
    *spawns = (Spawns){.footprint = footprint_find(), .next_timer_ns = NEVER};
    spawns->gates =
        mmap(NULL, sizeof(Gates), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (spawns->gates == MAP_FAILED)
        init_die("cannot map shared memory: %s", strerror(errno));
    return spawns;
}

Spawn *spawns_find(Spawns *spawns, uint32_t id)
{
    Spawn **found = tfind(&(Spawn){.id = id}, &spawns->by_id, compare_ids);
    return found ? *found : NULL;
}

SpawnProcess *spawns_find_task(Spawns *spawns, pid_t pid)
{
    SpawnProcess **found = tfind(&(SpawnProcess){.pid = pid}, &spawns->by_pid, compare_pids);
    return found ? *found : NULL;
}

SpawnProcess *spawn_add_task(Spawn *spawn, pid_t pid)
{
    SpawnProcess *task = &spawn->tasks[spawn->task_count++];
    task->pid = pid;
    task->alive = true;
    task->spawn = spawn;
    spawn->alive++;
    return task;
}

void spawns_index_tasks(Spawns *spawns, Spawn *spawn, size_t first)
{
    for (size_t i = first; i < spawn->task_count; i++)
        tsearch(&spawn->tasks[i], &spawns->by_pid, compare_pids);
}

void spawns_add(Spawns *spawns, Spawn *spawn)
{
    spawn->starting = false;
    spawn->next = spawns->all;
    spawns->all = spawn;
    tsearch(spawn, &spawns->by_id, compare_ids);
}

void spawns_forget_task(Spawns *spawns, SpawnProcess *task)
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

void spawn_process_note_end(const SpawnProcess *task, uint64_t now)
{
    for (size_t i = 0; i < task->record_count; i++)
        if (!task->records[i]->ended_ns)
            task->records[i]->ended_ns = now;
}

void spawn_kill_groups(Spawn *spawn)
{
    uint64_t now = now_ns();
    for (size_t i = 0; i < spawn->task_count; i++) {
        SpawnProcess *task = &spawn->tasks[i];
        if (!task->alive)
            continue;
        spawn_process_note_end(task, now);
        kill(task->pid, SIGKILL);
        kill(-task->pid, SIGKILL);
    }
}
