description: Synchronous I/O stalls its own cgroup, and not its neighbour.
requires: [virtio_blk]
duration: 2s
stretch: true
cgroups:
  writer:    {work: [{kind: io, count: 2}]}
  neighbour: {work: [{kind: bursty}]}
expect:
  - {cgroup: writer, metric: io.some, min: 5%}
  - {cgroup: neighbour, metric: io.some, max: 1%}
  - {cgroup: writer, metric: work.iterations, min: {kvm: 20, tcg: 5}}
