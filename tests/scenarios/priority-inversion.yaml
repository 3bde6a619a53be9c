description: >-
  Urgent tasks get a lock from a humble holder that spinners compete with, both when the holder
  inherits a real-time priority and when it inherits nothing.
duration: 2s
stretch: true
cgroups:
  shared:
    # Without the cpu controller below it, the holders compete with the spinners directly.
    set: {cgroup.subtree_control: -cpu}
    cgroups:
      inheriting: {work: [{kind: inversion, policy: fifo}]}
      plain:      {work: [{kind: inversion, inherit: false, holder_nice: 5}]}
      middle:     {work: [{kind: spin, count: per-cpu}]}
expect:
  - {check: no-starvation}
  - {cgroup: shared/inheriting, metric: work.iterations, window: 1500ms, min: {kvm: 100, tcg: 20}}
  - {cgroup: shared/plain, metric: work.iterations, window: 1500ms, min: {kvm: 6, tcg: 2}}
