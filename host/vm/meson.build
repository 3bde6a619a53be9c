host_sources += files('tree.c')
