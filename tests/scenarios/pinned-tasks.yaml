description: Tasks pinned to one CPU must run, although the other CPUs have nothing to do.
requires: [{cpus: 2}]
stretch: true
cgroups:
  pinned:
    work:
      - {kind: spin, count: 2, affinity: last}
      - {kind: bursty, affinity: last}
expect:
  - {check: no-starvation}
  - {check: no-idle-cpu}
  - {cgroup: pinned, metric: cpu.usage, min: {kvm: 90%, tcg: 70%}}
