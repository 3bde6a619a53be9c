description: Tasks that yield all the time neither starve a spinner nor are starved by it.
stretch: true
cgroups:
  .: {set: {cpuset.cpus: last}}
  yielders: {work: [{kind: yield, count: 3}]}
  spinner:  {work: [{kind: spin}]}
expect:
  - {check: no-starvation}
  - {cgroup: spinner, metric: cpu.usage, min: 15%}
  - {cgroup: yielders, metric: work.iterations, min: {kvm: 120, tcg: 30}}
