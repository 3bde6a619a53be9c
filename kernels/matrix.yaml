# What `make matrix` runs. It is sized for a host without KVM: with one, try `scenarios: all`.
name: nightly
kernels: # the cells of one that is not available are skipped
  - debian:6.1
  - debian:stable
  - default # debian:6.18 for as long as Debian has it
  - debian:latest
  - small # coldread kernel build apt:linux-source-6.12 --name small
schedulers: [default, vtime]
scenarios: [noisy-neighbour, pinned-tasks, cpu-hotplug, wakeup-latency]
options: [--verify]

exclude:
  # The kernels of Debian 12 and 13 have no sched_ext.
  - {kernel: [debian:6.1, debian:stable], scheduler: vtime}
  # It needs cpu.max, which sched_ext leaves to the scheduler and vtime does not enforce.
  - {scheduler: vtime, scenario: noisy-neighbour}

include:
  - {kernel: [default, debian:latest, small], scheduler: vtime, scenario: weight-change}
  - {scheduler: default, scenario: [io-pressure, memory-pressure]}
  - {kernel: small, scheduler: default, scenario: irq-pressure}
  - {kernel: [default, debian:latest, small], scheduler: fifo, scenario: disjoint-cpusets}
  - {kernel: debian:latest, topology: numa-4, scenario: load-balance}
