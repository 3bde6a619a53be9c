host_sources += files('lines.c', 'stacks.c', 'symbolizer.c')
