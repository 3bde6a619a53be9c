host_sources += files('manifest.c', 'open.c', 'write.c')
