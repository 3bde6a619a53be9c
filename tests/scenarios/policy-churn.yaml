description: Tasks that keep changing their nice value and scheduling class are never lost.
stretch: true
cgroups:
  nice:   {work: [{kind: nice-churn, count: 2}]}
  policy: {work: [{kind: policy-churn, count: 2}]}
expect:
  - {check: no-starvation, max: 2s}
  - {cgroup: "*", metric: work.iterations, min: {kvm: 100, tcg: 20}}
