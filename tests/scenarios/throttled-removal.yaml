description: >-
  Cgroups that have used up their cpu.max are emptied and removed, whether or not that is enforced.
  Tasks that move out of one run freely again.
requires: [cpu_max]
stretch: true
cgroups:
  killed:  {set: {cpu.max: 10000 100000}, work: [{kind: spin, count: 2}]}
  vacated: {set: {cpu.max: 10000 100000}, work: [{kind: spin, count: 2}]}
  refuge:
steps:
  - {at: 450ms, remove: killed}
  - {at: 1050ms, move: {from: vacated, to: refuge}, remove: vacated}
  - {at: 2s, phase: after}
expect:
  - {check: no-starvation}
  - {cgroup: refuge, metric: cpu.usage, phase: after, min: {kvm: 85%, tcg: 60%}}
