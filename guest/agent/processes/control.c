/* Acts on running work: signals, lifetimes and affinity. */
#include "guest/agent/processes/backstop.h"
#include "guest/agent/processes/pids.h"
#include "guest/agent/processes/request.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#define LIFETIME_GRACE_NS NS_PER_S

/* A process can fork between being listed and being dealt with, so lists are taken again. */
#define KILL_PASSES 2

static void stop(Spawns *spawns, Spawn *spawn, uint64_t grace_ns)
{
    spawn->stopped = true;
    spawn->stop_at_ns = spawn->kill_at_ns = NEVER;
    backstop_cancel(spawn);
    if (grace_ns > 0 && !spawn->kind) {
        pids_signal(pids_of_spawn(spawn), SIGTERM);
        spawn->kill_at_ns = now_ns() + grace_ns;
        spawns->next_timer_ns = MIN(spawns->next_timer_ns, spawn->kill_at_ns);
        return;
    }
    spawn_kill_groups(spawn);
    for (int pass = 0; !spawn->kind && pass < KILL_PASSES; pass++)
        pids_signal(pids_of_spawn(spawn), SIGKILL);
}

void handle_signal(Server *server, Frame *frame)
{
    Spawn *spawn = spawns_find_or_refuse(server, frame, frame_number(frame));
    if (!spawn)
        return;
    pids_signal(pids_of_spawn(spawn), (int)frame_number(frame));
    server_done(server, frame->id);
}

void handle_stop(Server *server, Frame *frame)
{
    Spawn *spawn = spawns_find_or_refuse(server, frame, frame_number(frame));
    if (!spawn)
        return;
    stop(server->spawns, spawn, frame_number(frame) * NS_PER_US);
    server_done(server, frame->id);
}

void handle_affinity(Server *server, Frame *frame)
{
    uint32_t id = frame_number(frame);
    const char *cgroup = frame_string(frame);
    cpu_set_t cpus;
    frame_cpus(frame, &cpus);
    Spawn *spawn = id ? spawns_find_or_refuse(server, frame, id) : NULL;
    if (id && !spawn)
        return;

    Pids threads = spawn ? pids_of_threads(spawn) : (Pids){0};
    bool set = spawn || pids_of_cgroup(cgroup, "cgroup.threads", &threads);
    for (size_t i = 0; set && i < threads.count; i++)
        set = sched_setaffinity(threads.items[i], sizeof cpus, &cpus) == 0 || errno == ESRCH;
    server_answer(server, frame->id, set, "cannot set the affinity of tasks in %s%s",
                  spawn ? spawn->cgroup : cgroup,
                  errno == EINVAL ? " (one of the CPUs must be online and in its cpuset)" : "");
    free(threads.items);
}

uint64_t lifetimes_run(Spawns *spawns)
{
    if (spawns->next_timer_ns == NEVER || now_ns() < spawns->next_timer_ns)
        return spawns->next_timer_ns;
    uint64_t now = now_ns(), next_ns = NEVER;
    for (Spawn *spawn = spawns->all; spawn; spawn = spawn->next) {
        if (now >= spawn->kill_at_ns)
            stop(spawns, spawn, 0);
        else if (now >= spawn->stop_at_ns)
            stop(spawns, spawn, LIFETIME_GRACE_NS);
        next_ns = MIN(next_ns, MIN(spawn->stop_at_ns, spawn->kill_at_ns));
    }
    return spawns->next_timer_ns = next_ns;
}
