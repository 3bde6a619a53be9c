description: >-
  Every CPU is put to work on a machine with uneven caches, a node without memory, a node without
  CPUs, and more possible CPUs than present ones.
requires: [numa, {cpus: 2}]
machine: {nodes: 2, cores: [2, 1], memoryless_nodes: 1, cpuless_nodes: 1, possible_cpus: 8}
stretch: true
cgroups:
  cache:
    count: per-llc
    set: {cpuset.cpus: llc $i}
    work: [{kind: bursty}]
  crowd:
    work: [{kind: spin, count: 2 per cpu}]
steps:
  - {at: 1s, phase: spread}
expect:
  - {check: no-starvation, max: {kvm: 1s, tcg: 2s}}
  # A CPU that is never used makes this 100%. An emulated one that asks another CPU for its next task
  # idles until that one's turn, which on six CPUs can make it 60%.
  - {check: no-idle-cpu, phase: spread, max: {kvm: 20%, tcg: 80%}}
  - {cgroup: "cache-*", metric: work.iterations, min: {kvm: 20, tcg: 3}}
  - {cgroup: ., metric: cpu.usage, phase: spread, min: {kvm: 85% per cpu, tcg: 60% per cpu}}
