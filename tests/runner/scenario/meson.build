unit_sources += files('check.c', 'fixture.c', 'limits.c', 'load.c', 'machine.c', 'refusals.c',
  'schedule.c', 'steps.c', 'stretch.c', 'yaml.c', 'judges/checks.c', 'judges/fake_run.c', 'judges/faults.c',
  'judges/metrics.c')
