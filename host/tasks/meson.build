host_sources += files('cputime.c', 'runnable.c', 'task_list.c', 'tasks.c', 'cpu/mask.c',
  'cpu/runqueues.c')
