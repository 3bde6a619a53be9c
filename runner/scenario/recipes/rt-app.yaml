description: How well an rt-app task that works for 4 ms in every 16 keeps its deadlines, beside spinners.
duration: until-done
timeout: 2min
include: [{from: rt-app.json, to: /tmp/rt-app.json}]
cgroups:
  bench:
    work:
      # The log has a line for each period: slack is its 8th column, and wake-up latency its last.
      - run: [rt-app, /tmp/rt-app.json]
        metrics:
          period:
            regex: '^ *\d+ +\d+ +\d+ +(\d+) '
            file: /tmp/rt-app-frame-0.log
            unit: us
            combine: mean
          least_slack:
            regex: '^ *(?:\d+ +){7}(-?\d+) '
            file: /tmp/rt-app-frame-0.log
            unit: us
            better: higher
            combine: min
          wakeup:
            regex: '^ *(?:-?\d+ +){10}(\d+)$'
            file: /tmp/rt-app-frame-0.log
            unit: us
            combine: mean
  load:
    work:
      - {kind: spin, count: per-cpu}
expect:
  - {metric: command.period, min: 1ms}
