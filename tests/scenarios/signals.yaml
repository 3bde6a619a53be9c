description: Tasks that signals wake, stop and continue are never lost.
duration: 2s
stretch: true
cgroups:
  woken:   {work: [{kind: signal-pingpong}]}
  stopped: {work: [{kind: stop-continue, count: 2}]}
expect:
  - {check: no-starvation}
  - {cgroup: "*", metric: work.iterations, window: 1500ms, min: {kvm: 10, tcg: 2}}
