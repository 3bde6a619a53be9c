host_sources += files('stacks.c', 'symbolizer.c')
