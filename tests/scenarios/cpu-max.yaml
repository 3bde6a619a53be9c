description: Tasks under cpu.max are held to the quota, and run again when it is lifted.
requires: [cpu_max]
duration: 4s
stretch: true
cgroups:
  limited:
    set: {cpu.max: 25000 100000, cpuset.cpus: last}
    work: [{kind: spin, count: 2}]
steps:
  - {at: 2500ms, set: {limited: {cpu.max: max}}, phase: lifted}
expect:
  - {check: no-starvation}
  - {cgroup: limited, metric: cpu.usage, phase: start, min: 15%, max: 40%}
  - {cgroup: limited, metric: cpu.usage, phase: lifted, min: 60%}
