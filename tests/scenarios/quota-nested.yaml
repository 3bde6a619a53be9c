description: Of a cgroup's own cpu.max and its parent's, the tighter one holds.
requires: [cpu_max]
needs: [cgroup-max]
duration: 2s
stretch: true
cgroups:
  loose:
    set: {cpu.max: 60000 100000}
    cgroups:
      tight: {set: {cpu.max: 20000 100000}, work: [{kind: spin, count: 2}]}
  tight:
    set: {cpu.max: 20000 100000}
    cgroups:
      loose: {set: {cpu.max: 60000 100000}, work: [{kind: spin, count: 2}]}
expect:
  - {check: no-starvation}
  - {cgroup: "*/*", metric: cpu.usage, min: {kvm: 17%, tcg: 12%}, max: {kvm: 25%, tcg: 33%}}
