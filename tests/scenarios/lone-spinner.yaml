description: A spinner with a CPU to itself is hardly ever kept waiting.
requires: [{cpus: 2}]
duration: 2s
stretch: true
cgroups:
  alone:
    set: {cpuset.cpus: last}
    work: [{kind: spin}]
expect:
  - {cgroup: alone, metric: cpu.some, max: {kvm: 5%, tcg: 15%}}
  - {cgroup: alone, metric: cpu.usage, min: {kvm: 90%, tcg: 80%}}
