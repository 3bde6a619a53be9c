description: Four spinners for each CPU all get their turn.
stretch: true
cgroups:
  crowd:
    work: [{kind: spin, count: 4 per cpu}]
expect:
  - {check: no-starvation}
  - {check: no-idle-cpu}
  - {cgroup: crowd, metric: cpu.some, min: {kvm: 90%, tcg: 80%}}
  - {cgroup: crowd, metric: cpu.usage, min: {kvm: 85% per cpu, tcg: 60% per cpu}}
