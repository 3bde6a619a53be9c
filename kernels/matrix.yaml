# What `make matrix` runs. It is sized for a host without KVM: with one, try `scenarios: all`.
name: nightly
kernels:
  - debian:6.1
  - debian:6.12
  - debian:6.18
  - debian:7.3
  - small # coldread kernel build apt:linux-source-6.12 --name small
schedulers: [default, vtime]
scenarios: [noisy-neighbour, pinned-tasks, cpu-hotplug, wakeup-latency]
options: [--verify]

exclude:
  # These two have no sched_ext.
  - {kernel: [debian:6.1, debian:6.12], scheduler: vtime}
  # It needs cpu.max, which sched_ext leaves to the scheduler and vtime does not enforce.
  - {scheduler: vtime, scenario: noisy-neighbour}

include:
  - {kernel: [debian:6.18, debian:7.3, small], scheduler: vtime, scenario: weight-change}
  - {scheduler: default, scenario: [io-pressure, memory-pressure]}
  - {kernel: small, scheduler: default, scenario: irq-pressure}
  - {kernel: [debian:6.18, debian:7.3, small], scheduler: fifo, scenario: disjoint-cpusets}
  - {kernel: debian:7.3, topology: numa-4, scenario: load-balance}
