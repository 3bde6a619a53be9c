description: The throughput of stress-ng's computing and context switching, side by side on every CPU.
duration: until-done
timeout: 2min
cgroups:
  bench:
    work:
      - run: [stress-ng, --cpu, "0", --cpu-method, int64, --switch, "0", --timeout, "3",
              --temp-path, /tmp, --metrics-brief, --yaml, /tmp/stress-ng.yaml]
        metrics:
          cpu:
            regex: 'stressor: cpu\n(?:.*\n)*? *bogo-ops-per-second-real-time: (\S+)'
            file: /tmp/stress-ng.yaml
            unit: ops/s
          switch:
            regex: 'stressor: switch\n(?:.*\n)*? *bogo-ops-per-second-real-time: (\S+)'
            file: /tmp/stress-ng.yaml
            unit: ops/s
expect:
  - {metric: command.cpu, min: 1}
  - {metric: command.switch, min: 1}
