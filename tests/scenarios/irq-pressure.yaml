description: A cgroup on a CPU under interrupt load loses more time than one on a quiet CPU.
requires: [irq_pressure, {cpus: 2}]
stretch: true
cgroups:
  quiet: {set: {cpuset.cpus: 0}, work: [{kind: spin}]}
  loud:  {set: {cpuset.cpus: last}, work: [{kind: spin}, {kind: interrupts}]}
expect:
  - {cgroup: loud, metric: irq.full, ratio_to: quiet, min: 2}
