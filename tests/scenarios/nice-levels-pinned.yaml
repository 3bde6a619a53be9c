description: Five steps of nice are worth three times the CPU, between two tasks on one CPU.
needs: [nice, pinned-shares]
stretch: true
cgroups:
  shared:
    # Without the cpu controller below it, the tasks of both children compete directly.
    set: {cpuset.cpus: last, cgroup.subtree_control: -cpu}
    cgroups:
      eager:  {work: [{kind: spin}]}
      polite: {work: [{kind: spin, nice: 5}]}
expect:
  - {check: no-starvation}
  - {cgroup: shared/eager, metric: cpu.usage, ratio_to: shared/polite, min: {kvm: 2.5, tcg: 2.1}, max: {kvm: 3.7, tcg: 4.4}}
