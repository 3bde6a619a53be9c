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
  - {cgroup: "part-*", metric: cpu.usage, min: 70%}
