host_sources += files('layout.c', 'reader.c', 'symbols.c', 'target.c', 'types.c')
