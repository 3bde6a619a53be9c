description: >-
  The threads of one process spread over the machine, all get their turn, and move to another cgroup
  together.
requires: [{cpus: 2}]
stretch: true
cgroups:
  home:
    work:
      - {name: pool, kind: spin, count: 2 per cpu, threads: true, comm: pool-worker}
      - {kind: mutex, threads: true, comm: pool-locker}
  away:
# A move waits for an RCU grace period, which is long on a busy host.
steps:
  - {at: 1s, phase: moving, move: {from: pool, to: away}}
  - {at: 2s, phase: moved}
expect:
  - {check: no-starvation}
  - {check: no-idle-cpu, max: {kvm: 20%, tcg: 35%}}
  - {cgroup: home, metric: cpu.usage, phase: start, min: {kvm: 85% per cpu, tcg: 60% per cpu}}
  - {cgroup: away, metric: cpu.usage, phase: moved, min: 30% per cpu}
  - {cgroup: home, metric: work.iterations, phase: moved, min: {kvm: 10, tcg: 3}}
