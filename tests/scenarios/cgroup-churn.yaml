description: Cgroups come and go, with tasks in them, beside steady work.
stretch: true
cgroups:
  # The workers make the new cgroups. A step would queue behind them for the kernel's lock, and
  # come too late.
  churn:
    work:
      - {kind: cgroup-churn}
      - {kind: cgroup-churn, sibling: true}
  steady:  {work: [{kind: spin}]}
  visitor: {work: [{kind: spin}]}
steps:
  - {at: 400ms, remove: visitor}
expect:
  - {check: no-starvation, max: {kvm: 1s, tcg: 1500ms}}
  - {cgroup: churn, metric: work.iterations, min: {kvm: 20, tcg: 5}}
  - {cgroup: steady, metric: cpu.usage, min: 25%}
