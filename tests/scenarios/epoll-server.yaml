description: A server that waits in epoll keeps answering its clients, beside a spinner.
duration: 2s
stretch: true
cgroups:
  service: {work: [{kind: epoll, clients: 6}]}
  noise:   {work: [{kind: spin}]}
expect:
  - {check: no-starvation}
  - {cgroup: service, metric: work.iterations, window: 1500ms, min: {kvm: 100, tcg: 10}}
