/* The flight recorder, and the offset between the clock that BPF has and the scheduler's. */
#pragma once

#include "guest/trace/bpf/maps.bpf.h"

/* A runqueue's clock was set a moment before each switch, so every sample is a little low and the
 * highest is the best. The estimate sinks by a part in 1,024 of the time that has passed, which is
 * more than the two clocks can drift apart. */
static __always_inline void sample_clock(TraceState *state)
{
    __u64 percpu = read_u64(config.percpu_offsets + sizeof(__u64) * bpf_get_smp_processor_id());
    __u64 clock_ns = read_u64(config.runqueues + percpu + config.at.rq_clock);
    __u64 sampled_ns = state->clock_sampled_ns, now_ns = bpf_ktime_get_ns();
    __s64 sample = clock_ns - now_ns;
    __s64 estimate = state->clock_offset_ns - ((__s64)(now_ns - sampled_ns) >> 10);
    state->clock_offset_ns = sampled_ns && estimate > sample ? estimate : sample;
    state->clock_sampled_ns = now_ns;
}

static __always_inline void describe(FlightTask *out, __u64 task)
{
    out->tid = read_u32(task + config.at.task_pid);
    read_comm(out->comm, task);
}

/* The scheduler's tracepoints fire with interrupts off, so these never nest. */
static __always_inline int record_flight(FlightKind kind, __u64 task, __u32 to_cpu)
{
    const TraceState *state = element(&coldread_state, 0);
    FlightRing *ring = element(&coldread_flight, 0);
    if (!config.uses_flight || !state || !ring)
        return 0;
    FlightEvent *event = &ring->events[ring->count % FLIGHT_EVENTS];
    event->time_ns = bpf_ktime_get_ns();
    event->kind = kind;
    event->to_cpu = to_cpu;
    describe(&event->actor, bpf_get_current_task());
    describe(&event->task, task);
    ring->version = FLIGHT_VERSION;
    ring->clock_offset_ns = state->clock_offset_ns;
    ring->count++;
    return 0;
}

SEC("raw_tp/sched_switch")
int flight_switch(const __u64 *args)
{
    TraceState *state = element(&coldread_state, 0);
    if (state)
        sample_clock(state);
    enum { PREEMPTED, PREVIOUS, NEXT, PREVIOUS_STATE };
    int is_idle = !bpf_get_current_pid_tgid();
    int runnable = ((__u8)args[PREEMPTED] || !(__u32)args[PREVIOUS_STATE]) && !is_idle;
    return record_flight(runnable ? FLIGHT_PREEMPT : FLIGHT_SWITCH, args[NEXT], 0);
}

/* sched_waking, unlike sched_wakeup, always fires in the waker's context. */
SEC("raw_tp/sched_waking")
int flight_wakeup(const __u64 *args)
{
    return record_flight(FLIGHT_WAKEUP, args[0], 0);
}

SEC("raw_tp/sched_migrate_task")
int flight_migrate(const __u64 *args)
{
    return record_flight(FLIGHT_MIGRATE, args[0], args[1]);
}
