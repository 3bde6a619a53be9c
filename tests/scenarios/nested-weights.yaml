description: Weights hold at each level of the tree, however many tasks lie below.
needs: [cgroup-weight]
stretch: true
cgroups:
  front:
    set: {cpu.weight: 200}
    cgroups:
      api:   {set: {cpu.weight: 300}, work: [{kind: spin, count: 2 per cpu}]}
      admin: {set: {cpu.weight: 100}, work: [{kind: spin, count: 2 per cpu}]}
  back:
    set: {cpu.weight: 100}
    work: [{kind: spin, count: 5 per cpu}]
expect:
  - {check: fairness, max: 30%}
  - {cgroup: front, metric: cpu.usage, ratio_to: back, min: {kvm: 1.7, tcg: 1.5}, max: {kvm: 2.4, tcg: 2.7}}
