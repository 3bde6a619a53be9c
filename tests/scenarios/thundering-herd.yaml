description: One task wakes many at once, and every one of them runs.
stretch: true
cgroups:
  herd:
    work: [{kind: futex-fanout, waiters: 16}]
expect:
  - {check: no-starvation}
  - {cgroup: herd, metric: work.iterations, window: 1500ms, min: {kvm: 50, tcg: 5}}
