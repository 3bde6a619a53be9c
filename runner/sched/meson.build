runner_sources += files('complaint.c', 'kfuncs.c', 'result.c', 'samples.c', 'sched.c', 'source.c',
  'attach/attach.c', 'attach/detach.c', 'attach/keeper.c', 'attach/process.c', 'attach/tenure.c',
  'attach/witness.c',
  'show/catalogue.c', 'show/render_entries.c', 'show/render_lines.c', 'show/render_maps.c',
  'show/render_scx.c')
run_parts += 'sched'
