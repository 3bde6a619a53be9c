description: Tasks sleep and wake on two CPUs, and none may be lost. The race in lost_flag needs this.
machine: {cpus: 2}
duration: 500ms
cgroups:
  web:
    work:
      - {kind: bursty, count: 4, busy: 200us, sleep: 2ms}
expect:
  - {check: no-starvation, max: 100ms}
