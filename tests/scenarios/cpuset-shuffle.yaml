description: Two cgroups keep trading cpusets, and their tasks follow.
requires: [{cpus: 2}]
duration: 4s
stretch: true
cgroups:
  left:  {set: {cpuset.cpus: part 0/2}, work: [{kind: spin, count: 2}]}
  right: {set: {cpuset.cpus: part 1/2}, work: [{kind: spin, count: 2}]}
steps:
  - at: 1s
    every: 2s
    steps:
      - {set: {left: {cpuset.cpus: part 1/2}, right: {cpuset.cpus: part 0/2}}}
      - {at: 1s, set: {left: {cpuset.cpus: part 0/2}, right: {cpuset.cpus: part 1/2}}}
expect:
  - {check: no-starvation}
  - {check: cpuset-isolation, cgroup: "*"}
  - {cgroup: "*", metric: cpu.usage, min: {kvm: 85%, tcg: 60%}}
