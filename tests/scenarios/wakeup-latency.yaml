description: A task that wakes on a timer gets the CPU promptly beside spinners.
machine: 1
stretch: true
cgroups:
  service:
    work: [{kind: timer, period: 10ms}]
  batch:
    work: [{kind: spin, count: per-cpu}]
expect:
  - {check: no-starvation}
  - {cgroup: service, metric: work.wakeup, of: p50, max: 30ms}
  - {cgroup: service, metric: work.iterations, min: 50}
