description: Pairs that wake each other through pipes and futexes never lose a wake-up.
stretch: true
cgroups:
  pipe:  {work: [{kind: pipe-pingpong}]}
  futex: {work: [{kind: futex-pingpong}]}
  noise: {work: [{kind: spin}]}
expect:
  - {check: no-starvation}
  - {cgroup: "*", metric: work.iterations, window: 1500ms, min: {kvm: 20, tcg: 2}}
