vm_sources += files('bisect.c', 'compare.c', 'faults.c', 'folders.c', 'night.c', 'retry.c')
