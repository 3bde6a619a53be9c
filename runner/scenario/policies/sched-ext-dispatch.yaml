# A task's way through sched_ext, from the choice of a CPU until it runs. Each stage has
# trace.STAGE.calls and trace.STAGE.latency, and calls of 1 ms or more are also events.
# Kernels name these functions differently, so each is optional.
kprobes:
  - &stage
    name: scx_select_cpu
    call: select_task_rq_scx
    task: p
    return: true
    slowerThan: 1ms
    ignore: {callNotFound: true}
  - {<<: *stage, name: scx_enqueue, call: enqueue_task_scx}
  - {<<: *stage, name: scx_run, call: set_next_task_scx}

  # These are counted for the cgroup of the task that is running.
  - &on_cpu
    name: scx_balance
    call: balance_scx
    return: true
    slowerThan: 1ms
    ignore: {callNotFound: true}
  - {<<: *on_cpu, name: scx_pick, call: pick_task_scx}
