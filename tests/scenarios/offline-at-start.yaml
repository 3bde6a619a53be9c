description: >-
  A scheduler that starts beside an offline CPU serves the CPUs beyond it, and that CPU too once it
  is online.
requires: [cpu_hotplug, {cpus: 3}]
machine: 3
offline: 1
duration: 4s
stretch: true
cgroups:
  beyond:
    set: {cpuset.cpus: last}
    work: [{kind: spin, count: 2}]
  latecomer:
    set: {cpuset.cpus: 1}
    work: [{name: late, kind: spin, count: 2, start: false}]
steps:
  - {at: 1500ms, phase: returning, online: 1}
  - {at: 2s, start: late}
  - {at: 2500ms, phase: online}
expect:
  - {check: no-starvation}
  - {cgroup: beyond, metric: cpu.usage, phase: start, min: {kvm: 85%, tcg: 60%}}
  - {cgroup: "*", metric: cpu.usage, phase: online, min: {kvm: 85%, tcg: 60%}}
