/* What the faulty schedulers share. */
#pragma once

#include "guest/schedulers/scx.bpf.h"

#define SHARED_QUEUE 0
#define SLICE_NS (4000 * NSEC_PER_USEC)

/* The faults spare kernel threads and the root cgroup, so that the guest can still be set up. */
static __always_inline bool is_workload(const struct task_struct *p)
{
    return !(p->flags & PF_KTHREAD) && p->cgroups->dfl_cgrp->level > 0;
}
