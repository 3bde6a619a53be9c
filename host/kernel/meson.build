host_sources += files('log.c', 'modules.c', 'reader.c', 'symbols.c', 'target.c')
