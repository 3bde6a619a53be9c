description: With a hole in the mask of online CPUs, the CPUs beyond it must still be served.
requires: [cpu_hotplug, {cpus: 3}]
machine: 3
stretch: true
cgroups:
  beyond:
    set: {cpuset.cpus: last}
    work: [{kind: spin, count: 2}]
  anywhere:
    work: [{kind: bursty, count: 2}]
steps:
  - {at: 300ms, offline: 1}
  - {at: 1500ms, phase: hole}
expect:
  - {check: no-starvation, max: 2s}
  - {cgroup: beyond, metric: cpu.usage, phase: hole, min: {kvm: 70%, tcg: 50%}}
  - {cgroup: anywhere, metric: work.iterations, phase: hole, min: {kvm: 30, tcg: 5}}
