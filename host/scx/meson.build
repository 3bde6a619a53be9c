host_sources += files('exit.c', 'kfuncs.c', 'queues.c', 'scx.c')
