description: A frozen cgroup gives up its CPU, and gets it back when thawed.
duration: 4s
stretch: true
cgroups:
  .: {set: {cpuset.cpus: last}}
  sleeper: {work: [{kind: spin, count: 2}]}
  other:   {work: [{kind: spin, count: 2}]}
steps:
  - {at: 700ms, freeze: sleeper, phase: freezing}
  - {at: 1400ms, phase: frozen}
  - {at: 2500ms, phase: thawed, thaw: sleeper}
expect:
  - {check: no-starvation}
  - {cgroup: sleeper, metric: cpu.usage, phase: frozen, max: {kvm: 1%, tcg: 5%}}
  - {cgroup: other, metric: cpu.usage, phase: frozen, min: {kvm: 90%, tcg: 75%}}
  - {cgroup: sleeper, metric: cpu.usage, phase: thawed, min: {kvm: 40%, tcg: 25%}}
