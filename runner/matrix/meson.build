runner_sources += files('command.c', 'fingerprint.c', 'matrix.c', 'select.c',
  'file/choices.c', 'file/rules.c',
  'batch/batch.c', 'batch/capacity.c', 'batch/fetch.c', 'batch/launch.c')
commands += 'matrix'
