host_sources += files('cputime.c', 'log.c', 'modules.c', 'runnable.c', 'runqueues.c', 'stacks.c',
  'symbolizer.c', 'tasks.c', '../arch/x86_64/unwind.c', '../arch/x86_64/unwind_orc.c')
