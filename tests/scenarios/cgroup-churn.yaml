description: Cgroups come and go, with tasks in them, beside steady work.
stretch: true
cgroups:
  churn:  {work: [{kind: cgroup-churn, count: 2}]}
  steady: {work: [{kind: spin}]}
steps:
  - at: 400ms
    every: 800ms
    repeat: 3
    steps:
      - {create: {visitor: {work: [{kind: spin}]}}}
      - {at: 400ms, remove: visitor}
expect:
  - {check: no-starvation, max: {kvm: 1s, tcg: 1500ms}}
  - {cgroup: churn, metric: work.iterations, min: {kvm: 20, tcg: 5}}
  - {cgroup: steady, metric: cpu.usage, min: 25%}
