# The time from a task's wake-up until it runs, by the cgroup of the woken task:
# trace.wakeup.calls and trace.wakeup.latency. Waits of 1 ms or more are also events.
tracepoints:
  - &wakeup
    name: wakeup
    subsystem: sched
    event: sched_wakeup
    raw: true
    task: 0
    until: {subsystem: sched, event: sched_switch, task: 2}
    slowerThan: 1ms
    args:
      - {index: 0, resolve: on_cpu, label: on_cpu}
    selectors:
      # A task that is woken before it has left its CPU waits for nothing.
      - matchArgs:
          - {index: 0, operator: Equal, values: [0]}
  - <<: *wakeup
    event: sched_wakeup_new
