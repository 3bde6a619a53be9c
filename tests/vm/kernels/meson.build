vm_sources += files('built.c', 'series.c', 'specs.c')
