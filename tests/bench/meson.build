bench_sources += files('run/figures.c', 'run/freezes.c', 'run/icount.c', 'run/starts.c')
