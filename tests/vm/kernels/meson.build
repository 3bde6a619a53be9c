vm_sources += files('built.c', 'specs.c')
