vm_sources += files('captures.c', 'walkers.c')
