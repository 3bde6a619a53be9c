host_sources += files('scx.c', 'exit.c', 'queues.c')
