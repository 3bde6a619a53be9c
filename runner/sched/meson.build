runner_sources += files('result.c', 'samples.c', 'sched.c', 'source.c',
  'attach/keeper.c', 'attach/process.c', 'attach/witness.c',
  'show/render_entries.c', 'show/render_maps.c', 'show/render_scx.c')
run_parts += 'sched'
