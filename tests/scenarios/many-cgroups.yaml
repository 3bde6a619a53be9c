description: Fifty cgroups in a tree, each with a light task, are all served.
stretch: true
cgroups:
  team:
    count: 5
    cgroups:
      job:
        count: 10
        work: [{kind: bursty, busy: 500us, sleep: 200ms}]
expect:
  - {check: no-starvation, max: {kvm: 1s, tcg: 2s}}
  - {cgroup: "team-*/job-*", metric: work.iterations, min: {kvm: 10, tcg: 2}}
