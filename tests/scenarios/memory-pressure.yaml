description: A cgroup that thrashes against its memory limit stalls, and its neighbour does not.
requires: [memory_cgroup, virtio_blk]
stretch: true
cgroups:
  thrasher:
    set: {memory.max: 8M}
    work: [{kind: memory}]
  neighbour:
    work: [{kind: bursty}]
expect:
  - {cgroup: thrasher, metric: memory.some, min: 2%}
  - {cgroup: neighbour, metric: memory.some, max: 1%}
  - {check: no-starvation}
