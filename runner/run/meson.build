runner_sources += files(
  'options.c', 'pace.c', 'reasons.c', 'run.c', 'sampler.c', 'verify.c',
  'guest/cgroups.c', 'guest/endings.c', 'guest/figures.c', 'guest/readiness.c', 'guest/steps.c',
  'guest/tests.c', 'guest/work.c',
  'ledger/ledger.c', 'ledger/series.c', 'ledger/trend.c', 'ledger/write.c',
  'loop/finish.c', 'loop/freeze.c', 'loop/set_up.c',
  'loop/start.c', 'loop/trap.c', 'loop/turn.c',
  'output/commands.c', 'output/folder.c', 'output/replay.c', 'output/result.c',
  'output/terminal.c',
  'parse/cases.c', 'parse/figure.c', 'parse/tap.c', 'parse/tap_line.c',
  'schedule/lateness.c', 'schedule/order.c', 'schedule/schedule.c',
)
