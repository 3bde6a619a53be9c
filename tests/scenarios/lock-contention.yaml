description: Tasks that contend for a lock make progress beside spinners that preempt its holder.
stretch: true
cgroups:
  lockers: {work: [{kind: mutex, rivals: 5}]}
  noise:   {work: [{kind: spin, count: per-cpu}]}
expect:
  - {check: no-starvation}
  - {cgroup: lockers, metric: work.iterations, window: 1500ms, min: {kvm: 20, tcg: 5}}
