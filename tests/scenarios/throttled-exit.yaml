description: >-
  Tasks exit and are killed in a cgroup that has used up its cpu.max, whether or not that is
  enforced, and the others there keep running.
requires: [cpu_max]
duration: 2500ms
stretch: true
cgroups:
  limited:
    set: {cpu.max: 20000 100000}
    cgroups:
      doomed:
        work:
          - {kind: spin, for: 450ms}
          - {kind: spin, count: 2, threads: true, for: 850ms}
      forker: {work: [{kind: fork}]}
      stayer: {work: [{kind: spin}]}
steps:
  - {at: 1500ms, phase: after}
expect:
  - {check: no-starvation, max: {kvm: 1s, tcg: 1500ms}}
  - {cgroup: limited/forker, metric: work.iterations, min: {kvm: 5, tcg: 1}}
  - {cgroup: limited/stayer, metric: cpu.usage, phase: after, min: 2%}
