description: Tasks whose affinity keeps changing, from within and from without, keep running.
requires: [{cpus: 2}]
stretch: true
cgroups:
  restless: {work: [{kind: affinity-churn, count: 2}]}
  pushed:   {work: [{kind: spin, count: 2}]}
steps:
  - at: 300ms
    every: 600ms
    steps:
      - {affinity: {pushed: 0}}
      - {at: 300ms, affinity: {pushed: last}}
expect:
  - {check: no-starvation}
  - {cgroup: restless, metric: work.migrations, min: {kvm: 100, tcg: 10}}
  - {cgroup: pushed, metric: cpu.usage, min: 30%}
