description: Tasks whose affinity keeps changing neither escape their cpu.max nor get stuck under it.
requires: [cpu_max, {cpus: 2}]
needs: [cgroup-max]
duration: 2500ms
stretch: true
cgroups:
  restless: {set: {cpu.max: 30000 100000}, work: [{kind: affinity-churn, count: 2}]}
  pushed:   {set: {cpu.max: 30000 100000}, work: [{kind: spin, count: 2}]}
steps:
  - at: 350ms
    every: 700ms
    repeat: 3
    steps:
      - {affinity: {pushed: 0}}
      - {at: 350ms, affinity: {pushed: last}}
expect:
  - {check: no-starvation}
  - {cgroup: "*", metric: cpu.usage, min: {kvm: 25%, tcg: 15%}, max: {kvm: 37%, tcg: 48%}}
  - {cgroup: restless, metric: work.migrations, min: {kvm: 20, tcg: 5}}
