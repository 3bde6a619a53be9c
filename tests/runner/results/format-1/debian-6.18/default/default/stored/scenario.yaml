duration: 600ms
freeze_every: 200ms
machine: {cpus: 2, memory: 256M}
trace: {kprobes: [{call: do_exit}, {call: begin_new_exec, return: true}]}
cgroups:
  web:
    set: {cpuset.cpus: 0}
    work: [{kind: spin, count: 2}, {kind: timer}, {run: "echo hello"}]
steps:
  - {at: 300ms, phase: squeezed, set: {web: {cpu.max: 20000 100000}}}
expect:
  - {cgroup: web, metric: cpu.some, min: 10%}
