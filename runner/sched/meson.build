runner_sources += files('sched.c', 'source.c', 'process.c', 'keeper.c', 'witness.c', 'samples.c',
  'result.c', 'render_scx.c', 'render_maps.c', 'render_entries.c')
run_parts += 'sched'
