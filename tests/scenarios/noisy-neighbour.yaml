description: A service shares a CPU with a batch job, and is then squeezed by a quota.
needs: [cgroup-weight, cgroup-max, pinned-shares]
machine: {cpus: 2, memory: 512M}
duration: 3s
stretch: true
cgroups:
  web:
    set: {cpu.weight: 300, cpuset.cpus: 0}
    work:
      - {kind: spin}
  batch/nightly:
    set: {cpuset.cpus: 0}
    work:
      - {kind: spin}
      - {run: "sleep 1; cat /proc/pressure/cpu"}
steps:
  - {at: 1500ms, phase: squeezed, set: {web: {cpu.max: 20000 100000}}}
expect:
  # Weights of 300 and 100 leave web waiting for a quarter of the time, and the quota for 80%.
  - {cgroup: web, metric: cpu.some, phase: start, min: 15%, max: 40%}
  - {cgroup: web, metric: cpu.some, phase: squeezed, min: 65%, max: 90%}
  - {cgroup: batch/nightly, metric: cpu.some, phase: start, min: 60%}
