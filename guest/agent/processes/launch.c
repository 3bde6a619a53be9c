/* Decodes a request to spawn. */
#include "guest/agent/processes/spawn.h"

#include <linux/sched.h>
#include <stdlib.h>

#ifndef SCHED_EXT
#define SCHED_EXT 7
#endif

static const uint32_t kernel_policies[SPAWN_POLICY_COUNT] = {
    SCHED_OTHER, SCHED_BATCH, SCHED_IDLE, SCHED_FIFO, SCHED_RR, SCHED_DEADLINE, SCHED_EXT,
};

void launch_read_cpus(Frame *frame, cpu_set_t *cpus)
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

static void read_sched(Frame *frame, Launch *launch)
{
    launch->policy = frame_number(frame) % SPAWN_POLICY_COUNT;
    SchedAttributes *sched = &launch->sched;
    sched->policy = kernel_policies[launch->policy];
    sched->nice = (int32_t)frame_number(frame);
    sched->priority = frame_number(frame);
    sched->runtime_ns = frame_number(frame) * NS_PER_US;
    sched->deadline_ns = frame_number(frame) * NS_PER_US;
    sched->period_ns = frame_number(frame) * NS_PER_US;
    /* A deadline task may fork only if its children do not inherit its reservation. */
    sched->flags = launch->policy == SPAWN_POLICY_DEADLINE ? SCHED_FLAG_RESET_ON_FORK : 0;
    launch_read_cpus(frame, &launch->affinity);
}

void launch_read(Frame *frame, Launch *launch)
{
    *launch = (Launch){.id = frame->id, .cgroup_fd = -1, .streams = {-1, -1, -1}};
    launch->cgroup = frame_string(frame);
    launch->held = frame_number(frame);
    launch->lifetime_ns = frame_number(frame) * NS_PER_US;
    read_sched(frame, launch);

    launch->kind = work_kind_find(frame_string(frame));
    if (launch->kind) {
        launch->count = frame_number(frame);
        for (size_t i = 0; i < WORK_MAX_PARAMS; i++)
            launch->values[i] = frame_number(frame);
        return;
    }
    launch->argv = read_strings(frame);
    launch->env = read_strings(frame);
    launch->cwd = frame_string(frame);
    launch->input = frame_number(frame);
    launch->pty = frame_number(frame);
    launch->window.ws_row = frame_number(frame);
    launch->window.ws_col = frame_number(frame);
    frame->bad |= !launch->argv[0];
}

void launch_clear(Launch *launch)
{
    fd_close(&launch->cgroup_fd);
    for (size_t i = 0; i < COUNT_OF(launch->streams); i++)
        fd_close(&launch->streams[i]);
    free(launch->argv);
    free(launch->env);
}
