runner_sources += files('error.c', 'files.c', 'json_out.c', 'text.c', 'ui.c',
  'process/pool.c', 'process/resources.c', 'process/signals.c')
