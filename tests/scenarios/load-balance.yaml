description: Tasks that were crowded onto one CPU spread out once they are allowed to.
requires: [{cpus: 2}]
machine: llc-4
stretch: true
cgroups:
  crowd:
    work: [{kind: spin, count: 2 per cpu, affinity: 0}]
steps:
  - {at: 500ms, affinity: {crowd: all}}
  - {at: 1500ms, phase: spread}
expect:
  - {check: no-idle-cpu, phase: spread, max: {kvm: 20%, tcg: 35%}}
  - {cgroup: crowd, metric: cpu.usage, phase: spread, min: {kvm: 85% per cpu, tcg: 60% per cpu}}
