support_sources += files('live.c')
vm_sources += files('captures.c', 'walkers.c')
