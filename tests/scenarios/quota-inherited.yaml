description: >-
  A cgroup's cpu.max holds for the cgroups below it, which have none of their own, even for one that
  is created later.
requires: [cpu_max]
needs: [cgroup-max]
stretch: true
cgroups:
  tenant:
    set: {cpu.max: 30000 100000}
    cgroups:
      team/job: {work: [{kind: spin, count: 2}]}
steps:
  - {at: 1200ms, phase: growing, create: {tenant/newcomer: {work: [{kind: spin}]}}}
  - {at: 1700ms, phase: grown}
expect:
  - {check: no-starvation, max: {kvm: 1s, tcg: 1500ms}}
  - {cgroup: tenant, metric: cpu.usage, phase: start, min: {kvm: 25%, tcg: 18%}, max: {kvm: 37%, tcg: 48%}}
  - {cgroup: tenant, metric: cpu.usage, phase: grown, min: {kvm: 25%, tcg: 18%}, max: {kvm: 37%, tcg: 48%}}
  - {cgroup: tenant/newcomer, metric: cpu.usage, phase: grown, min: 1%}
