description: Tasks that move to another cgroup take on its cpuset, and are charged to it.
requires: [{cpus: 2}]
stretch: true
cgroups:
  origin: {set: {cpuset.cpus: 0}, work: [{kind: spin, count: 2}]}
  target: {set: {cpuset.cpus: last}}
steps:
  - {at: 1s, move: {from: origin, to: target}, phase: moving}
  - {at: 1500ms, phase: moved}
expect:
  - {check: no-starvation}
  - {check: cpuset-isolation}
  - {cgroup: origin, metric: cpu.usage, phase: moved, max: {kvm: 1%, tcg: 5%}}
  - {cgroup: target, metric: cpu.usage, phase: moved, min: {kvm: 90%, tcg: 70%}}
