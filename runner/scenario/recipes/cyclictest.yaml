description: The wake-up latency of a real-time thread on each CPU, beside a spinner on each.
duration: until-done
timeout: 2min
cgroups:
  bench:
    work:
      - run: [cyclictest, --quiet, --smp, --mlockall, --priority=80, --interval=1000, --duration=3,
              --json=/tmp/cyclictest.json]
        metrics:
          worst: {json: thread.*.max, file: /tmp/cyclictest.json, unit: us}
          mean: {json: thread.*.avg, file: /tmp/cyclictest.json, unit: us, combine: mean}
          cycles: {json: thread.*.cycles, file: /tmp/cyclictest.json, better: higher}
  load:
    work:
      - {kind: spin, count: per-cpu}
expect:
  - {metric: command.cycles, min: 1}
  - {metric: command.worst, min: 0}
