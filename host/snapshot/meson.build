host_sources += files('file.c', 'manifest.c', 'open.c', 'write.c')
