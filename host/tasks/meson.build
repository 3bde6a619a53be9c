host_sources += files('cputime.c', 'log.c', 'runnable.c', 'runqueues.c', 'tasks.c',
  'symbols/modules.c', 'symbols/stacks.c', 'symbols/symbolizer.c')
