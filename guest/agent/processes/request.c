#include "guest/agent/processes/request.h"

#include <linux/sched.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef SCHED_EXT
#define SCHED_EXT 7
#endif

static const uint32_t kernel_policies[SPAWN_POLICY_COUNT] = {
    SCHED_OTHER, SCHED_BATCH, SCHED_IDLE, SCHED_FIFO, SCHED_RR, SCHED_DEADLINE, SCHED_EXT,
};

void frame_cpus(Frame *frame, cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    for (size_t count = frame_count(frame); count > 0; count--) {
        uint64_t cpu = frame_number(frame);
        CPU_SET(cpu < CPU_SETSIZE ? cpu : CPU_SETSIZE - 1, cpus);
    }
}

static const char **read_strings(Frame *frame)
{
    size_t count = frame_count(frame);
    const char **strings = allocate(count + 1, sizeof *strings);
    for (size_t i = 0; i < count; i++)
        strings[i] = frame_string(frame);
    return strings;
}

static void read_user(Frame *frame, RequestedUser *user)
{
    user->name = frame_string(frame);
    if (!*user->name)
        return;
    user->home = frame_string(frame);
    user->uid = frame_number(frame);
    user->gid = frame_number(frame);
    user->group_count = frame_count(frame);
    user->groups = allocate(user->group_count, sizeof *user->groups);
    for (size_t i = 0; i < user->group_count; i++)
        user->groups[i] = frame_number(frame);
}

void spawn_request_read(Frame *frame, SpawnRequest *request)
{
    *request = (SpawnRequest){.id = frame->id, .cgroup_fd = -1, .streams = {-1, -1, -1}};
    request->cgroup = frame_string(frame);
    request->held = frame_number(frame);
    request->lifetime_ns = frame_number(frame) * NS_PER_US;

    request->policy = frame_number(frame) % SPAWN_POLICY_COUNT;
    SchedAttributes *sched = &request->sched;
    sched->policy = kernel_policies[request->policy];
    sched->nice = (int32_t)frame_number(frame);
    sched->priority = frame_number(frame);
    sched->runtime_ns = frame_number(frame) * NS_PER_US;
    sched->deadline_ns = frame_number(frame) * NS_PER_US;
    sched->period_ns = frame_number(frame) * NS_PER_US;
    /* A deadline task may fork only if its children do not inherit its reservation. */
    sched->flags = request->policy == SPAWN_POLICY_DEADLINE ? SCHED_FLAG_RESET_ON_FORK : 0;
    frame_cpus(frame, &request->affinity);

    request->kind = work_kind_find(frame_string(frame));
    if (request->kind) {
        request->count = frame_number(frame);
        for (size_t i = 0; i < WORK_MAX_PARAMS; i++)
            request->values[i] = frame_number(frame);
        request->threads = frame_number(frame);
        const char *comm = frame_string(frame);
        snprintf(request->comm, sizeof request->comm, "%s", *comm ? comm : request->kind->name);
        return;
    }
    request->argv = read_strings(frame);
    request->env = read_strings(frame);
    request->cwd = frame_string(frame);
    request->input = frame_number(frame);
    request->pty = frame_number(frame);
    request->window.ws_row = frame_number(frame);
    request->window.ws_col = frame_number(frame);
    read_user(frame, &request->user);
    frame->bad |= !request->argv[0];
}

void spawn_request_clear(SpawnRequest *request)
{
    fd_close(&request->cgroup_fd);
    for (size_t i = 0; i < COUNT_OF(request->streams); i++)
        fd_close(&request->streams[i]);
    free(request->argv);
    free(request->env);
    free(request->user.groups);
}

void spawn_request_await_gate(const SpawnRequest *request)
{
    while (*request->gate == request->gate_closed)
        futex_wait(request->gate, request->gate_closed);
}
