runner_sources += files(
  'options.c', 'pace.c', 'reasons.c', 'run.c', 'sampler.c',
  'guest/cgroups.c', 'guest/endings.c', 'guest/setup.c', 'guest/steps.c', 'guest/work.c',
  'guest/transcript.c',
  'ledger/ledger.c', 'ledger/series.c', 'ledger/trend.c', 'ledger/write.c',
  'loop/finish.c', 'loop/freeze.c', 'loop/host_wait.c', 'loop/start.c', 'loop/turn.c',
  'output/folder.c', 'output/origin.c', 'output/result.c', 'output/terminal.c',
  'schedule/lateness.c', 'schedule/order.c', 'schedule/schedule.c',
  'verify/readers.c', 'verify/totals.c', 'verify/verify.c',
)
