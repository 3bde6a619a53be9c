description: A deadline task gets its budget and no more, and the rest goes to normal tasks.
machine: 1
stretch: true
cgroups:
  deadline:
    work: [{kind: spin, policy: deadline, runtime: 30ms, period: 100ms}]
  normal:
    work: [{kind: spin, count: 2 per cpu}]
expect:
  - {check: no-starvation}
  - {cgroup: deadline, metric: cpu.usage, min: {kvm: 27%, tcg: 20%}, max: {kvm: 34%, tcg: 42%}}
  - {cgroup: normal, metric: cpu.usage, min: {kvm: 58%, tcg: 45%}}
