unit_sources += files('check.c', 'checks.c', 'expect.c', 'fixture.c', 'limits.c', 'load.c',
  'machine.c', 'refusals.c', 'steps.c', 'yaml.c')
