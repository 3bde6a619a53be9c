description: A task that wakes on a timer gets the CPU promptly beside spinners.
needs: [low-latency]
machine: 1
stretch: true
cgroups:
  service:
    work: [{kind: timer, period: 10ms}]
  batch:
    work: [{kind: spin, count: per-cpu}]
expect:
  - {check: no-starvation}
  # Emulated vCPUs take turns, for about a tick each.
  - {cgroup: service, metric: work.wakeup, of: p50, max: {kvm: 6ms, tcg: 8ms per cpu}}
  - {cgroup: service, metric: work.iterations, min: {kvm: 150, tcg: 50}}
