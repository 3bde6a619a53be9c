description: A cgroup on each NUMA node keeps to it, and each is served alike.
requires: [numa, {nodes: 2}]
machine: numa-4
stretch: true
cgroups:
  node:
    count: per-node
    set: {cpuset.cpus: node $i, cpuset.mems: $i}
    work: [{kind: cache, size: 1M, count: per-cpu}]
expect:
  - {check: no-starvation, max: {kvm: 1s, tcg: 2s}}
  - {check: cpuset-isolation, cgroup: "node-*"}
  - {cgroup: "node-*", metric: cpu.usage, ratio_to: node-0, min: {kvm: 0.8, tcg: 0.55}, max: {kvm: 1.25, tcg: 1.8}}
