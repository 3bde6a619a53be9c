runner_sources += files('diagnosis.c', 'document.c', 'postmortem.c', 'scene.c', 'sections.c',
  'show_cpus.c', 'show_stacks.c', 'show_tasks.c')
run_parts += 'postmortem'
