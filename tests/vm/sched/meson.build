vm_sources += files('faults.c', 'working.c', 'maps.c', 'sources.c', 'scx_simple.c')
