description: A busy CPU goes offline and comes back, and is put to work again.
requires: [cpu_hotplug, {cpus: 2}]
duration: 4s
stretch: true
cgroups:
  busy:
    work:
      - {kind: spin, count: 2 per cpu}
      - {kind: bursty}
steps:
  - {at: 500ms, offline: last, phase: offline}
  - {at: 1500ms, online: last, phase: returning}
  - {at: 3s, phase: online}
expect:
  - {check: no-starvation, max: 2s}
  - {check: no-idle-cpu, phase: online, max: {kvm: 20%, tcg: 40%}}
  - {cgroup: busy, metric: cpu.usage, phase: online, min: {kvm: 85% per cpu, tcg: 60% per cpu}}
