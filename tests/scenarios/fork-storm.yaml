description: A stream of new tasks does not crowd out one that was there before.
stretch: true
cgroups:
  .: {set: {cpuset.cpus: last}}
  forkers:  {work: [{kind: fork, count: 3}]}
  resident: {work: [{kind: spin}]}
expect:
  - {check: no-starvation}
  - {cgroup: resident, metric: cpu.usage, min: 12%}
  - {cgroup: forkers, metric: work.iterations, min: {kvm: 60, tcg: 15}}
