description: Three cgroups that are confined to one CPU divide it by cpu.weight.
needs: [cgroup-weight, pinned-shares]
stretch: true
cgroups:
  light:  {set: {cpu.weight: 100, cpuset.cpus: last}, work: [{kind: spin}]}
  middle: {set: {cpu.weight: 200, cpuset.cpus: last}, work: [{kind: spin}]}
  heavy:  {set: {cpu.weight: 400, cpuset.cpus: last}, work: [{kind: spin}]}
expect:
  - {check: fairness}
  - {cgroup: heavy, metric: cpu.usage, ratio_to: light, min: {kvm: 3.3, tcg: 2.8}, max: {kvm: 4.8, tcg: 5.5}}
