vm_sources += files('bisect.c', 'compare.c', 'faults.c', 'night.c')
