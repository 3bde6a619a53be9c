vm_sources += files('faults.c', 'working.c', 'maps.c', 'scx_simple.c')
