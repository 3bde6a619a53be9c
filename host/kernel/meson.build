host_sources += files('log.c', 'reader.c', 'status.c', 'symbols.c', 'target.c')
