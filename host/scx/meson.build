host_sources += files('exit.c', 'kfuncs.c', 'operations.c', 'queues.c', 'scx.c')
