description: Four spinners for each CPU all get their turn.
stretch: true
cgroups:
  crowd:
    work: [{kind: spin, count: 4 per cpu}]
expect:
  - {check: no-starvation}
  - {check: no-idle-cpu}
  - {cgroup: crowd, metric: cpu.some, min: 80%}
