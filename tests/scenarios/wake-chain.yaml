description: A wake-up that passes down a chain of tasks gets to its end, beside spinners.
duration: 2s
stretch: true
cgroups:
  chain:  {work: [{kind: wake-chain, links: 4}]}
  noise:  {work: [{kind: spin, count: per-cpu}]}
expect:
  - {check: no-starvation}
  - {cgroup: chain, metric: work.iterations, window: 1500ms, min: {kvm: 15, tcg: 5}}
