host_sources += files('cgroups.c', 'clock.c', 'fold.c', 'metrics.c', 'reading.c', 'replay.c')
