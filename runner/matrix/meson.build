runner_sources += files('batch.c', 'capacity.c', 'choices.c', 'command.c', 'fingerprint.c',
  'launch.c', 'matrix.c', 'select.c')
commands += 'matrix'
