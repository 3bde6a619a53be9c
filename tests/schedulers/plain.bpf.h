/* A sound dispatch path, for the schedulers whose fault lies elsewhere. */
#pragma once

#include "tests/schedulers/faulty.bpf.h"

const volatile int init_error = 0;
const volatile __u64 taken_queue = SHARED_QUEUE;

void OPERATION(plain_dispatch)
{
    queue_take(taken_queue);
}

__s32 SLEEPING_OPERATION(plain_init)
{
    return init_error ? init_error : scx_bpf_create_dsq(SHARED_QUEUE, -1);
}

#define PLAIN_OPERATIONS .dispatch = plain_dispatch, .init = plain_init, SURVIVES_HOTPLUG
