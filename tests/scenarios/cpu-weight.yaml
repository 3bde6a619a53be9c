description: Three busy cgroups divide the machine by cpu.weight.
needs: [cgroup-weight]
stretch: true
cgroups:
  light:  {set: {cpu.weight: 100}, work: [{kind: spin, count: 3 per cpu}]}
  middle: {set: {cpu.weight: 200}, work: [{kind: spin, count: 3 per cpu}]}
  heavy:  {set: {cpu.weight: 400}, work: [{kind: spin, count: 3 per cpu}]}
expect:
  - {check: fairness}
  - {cgroup: heavy, metric: cpu.usage, ratio_to: light, min: {kvm: 3.3, tcg: 2.8}, max: {kvm: 4.8, tcg: 5.5}}
