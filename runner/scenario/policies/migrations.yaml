# Each move of a task to another CPU, by the cgroup of the task that is moved:
# trace.migration.calls.
tracepoints:
  - name: migration
    subsystem: sched
    event: sched_migrate_task
    raw: true
    task: 0
    args:
      - {index: 0, resolve: thread_info.cpu, label: from}
      - {index: 1, label: to}
