runner_sources += files('digest.c', 'error.c', 'files.c', 'json_out.c', 'text.c', 'ui.c',
  'process/pool.c', 'process/resources.c', 'process/signals.c')
runner_deps += dependency('libxxhash')
