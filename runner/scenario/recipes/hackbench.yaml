description: The time that hackbench takes to pass messages among 80 processes.
duration: until-done
timeout: 5min
cgroups:
  bench:
    work:
      - run: [hackbench, --groups, "2", --loops, "100"]
        metrics:
          time: {regex: '^Time: (\S+)', unit: s}
expect:
  - {metric: command.time, min: 1ms}
