bench_sources += files('debug.c', 'hunt.c', 'planted.c', 'report.c', 'trace.c', 'walkers.c',
  'run/figures.c', 'run/freezes.c', 'run/icount.c', 'run/memory.c', 'run/seeds.c',
  'run/starts.c', 'run/suite.c')
