vm_sources += files('background.c', 'endings.c', 'host.c', 'memory.c', 'pressure.c', 'warm.c')
