description: The scheduler gets through the verifier and attaches.
duration: 100ms
cgroups:
  idle: {}
expect:
  - {metric: verifier.headroom, min: 0}
