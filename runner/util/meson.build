runner_sources += files('error.c', 'files.c', 'json_out.c', 'pool.c', 'resources.c', 'signals.c',
  'text.c', 'ui.c')
