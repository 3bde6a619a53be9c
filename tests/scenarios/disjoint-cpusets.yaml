description: Cgroups on disjoint cpusets must each be served, and keep to their own CPUs.
requires: [{cpus: 2}]
stretch: true
cgroups:
  part:
    count: 2
    set: {cpuset.cpus: part $i/$n}
    work:
      - {kind: spin, count: per-cpu}
      - {kind: bursty}
expect:
  - {check: no-starvation}
  - {check: cpuset-isolation, cgroup: "part-*"}
  - {cgroup: "part-*", metric: cpu.usage, min: {kvm: 85%, tcg: 70%}}
  - {cgroup: ., metric: cpu.usage, min: {kvm: 85% per cpu, tcg: 60% per cpu}}
