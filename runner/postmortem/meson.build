runner_sources += files('diagnosis.c', 'document.c', 'postmortem.c', 'scene.c', 'sections.c',
  'show/cpus.c', 'show/log.c', 'show/stacks.c', 'show/tasks.c')
run_parts += 'postmortem'
