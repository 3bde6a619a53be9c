description: Tasks under cpu.max are held to the quota, and run again when it is lifted.
requires: [cpu_max]
needs: [cgroup-max]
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
  - {cgroup: limited, metric: cpu.usage, phase: start, min: {kvm: 22%, tcg: 15%}, max: {kvm: 30%, tcg: 40%}}
  - {cgroup: limited, metric: cpu.usage, phase: lifted, min: {kvm: 85%, tcg: 60%}}
