description: Tasks keep moving while a tight cpu.max comes and goes, whether or not it is enforced.
requires: [cpu_max]
stretch: true
cgroups:
  limited:
    set: {cpu.max: 20000 100000}
    work:
      - {kind: spin, count: 2}
      - {kind: pipe-pingpong}
  free:
    work: [{kind: bursty}]
steps:
  - at: 500ms
    every: 800ms
    steps:
      - {set: {limited: {cpu.max: max}}}
      - {at: 400ms, set: {limited: {cpu.max: 20000 100000}}}
expect:
  - {check: no-starvation, max: {kvm: 1s, tcg: 1500ms}}
  - {cgroup: "*", metric: cpu.usage, window: 1500ms, min: 2%}
