description: A change of cpu.weight takes effect on running tasks that are confined to one CPU.
needs: [cgroup-weight, pinned-shares]
duration: 4s
stretch: true
cgroups:
  rising:  {set: {cpu.weight: 100, cpuset.cpus: last}, work: [{kind: spin}]}
  falling: {set: {cpu.weight: 300, cpuset.cpus: last}, work: [{kind: spin}]}
steps:
  - {at: 50%, set: {rising: {cpu.weight: 300}, falling: {cpu.weight: 100}}, phase: swapped}
expect:
  - {cgroup: falling, metric: cpu.usage, ratio_to: rising, phase: start, min: {kvm: 2.5, tcg: 2}, max: {kvm: 3.6, tcg: 4.5}}
  - {cgroup: rising, metric: cpu.usage, ratio_to: falling, phase: swapped, min: {kvm: 2.5, tcg: 2}, max: {kvm: 3.6, tcg: 4.5}}
