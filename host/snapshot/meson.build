host_sources += files('file.c', 'format.c', 'open.c', 'write.c')
