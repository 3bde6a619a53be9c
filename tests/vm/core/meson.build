vm_sources += files('endings.c', 'host.c', 'live.c', 'memory.c', 'pressure.c')
