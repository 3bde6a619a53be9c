description: Weights hold at each level of a tree that is confined to one CPU.
needs: [cgroup-weight, pinned-shares]
stretch: true
cgroups:
  .: {set: {cpuset.cpus: last}}
  front:
    set: {cpu.weight: 200}
    cgroups:
      api:   {set: {cpu.weight: 300}, work: [{kind: spin}]}
      admin: {set: {cpu.weight: 100}, work: [{kind: spin}]}
  back:
    set: {cpu.weight: 100}
    work: [{kind: spin, count: 4}]
expect:
  - {check: fairness, max: 30%}
  - {cgroup: front, metric: cpu.usage, ratio_to: back, min: {kvm: 1.7, tcg: 1.5}, max: {kvm: 2.4, tcg: 2.7}}
