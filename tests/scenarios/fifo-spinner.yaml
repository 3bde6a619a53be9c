description: >-
  A FIFO spinner holds a CPU for two seconds. The scheduler is not to blame for that CPU, but must
  serve the other tasks elsewhere, and stay attached.
requires: [{cpus: 2}]
duration: 3500ms
stretch: true
cgroups:
  realtime:
    work: [{kind: spin, policy: fifo, affinity: last, for: 2s}]
  normal:
    work: [{kind: spin, count: per-cpu}]
steps:
  - {at: 2s, phase: after}
expect:
  - {check: no-starvation, max: 2500ms}
  - {cgroup: realtime, metric: cpu.usage, phase: start, min: {kvm: 85%, tcg: 70%}}
  - {cgroup: normal, metric: cpu.usage, phase: start, min: {kvm: 42% per cpu, tcg: 35% per cpu}}
  - {cgroup: normal, metric: cpu.usage, phase: after, min: {kvm: 80% per cpu, tcg: 60% per cpu}}
