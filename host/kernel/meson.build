host_sources += files('log.c', 'modules.c', 'reader.c', 'status.c', 'symbols.c', 'target.c')
