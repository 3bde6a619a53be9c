host_sources += files('log.c', 'runnable.c', 'task_list.c', 'tasks.c',
  'cpu/cputime.c', 'cpu/mask.c', 'cpu/runqueues.c',
  'symbols/modules.c', 'symbols/stacks.c', 'symbols/symbolizer.c')
