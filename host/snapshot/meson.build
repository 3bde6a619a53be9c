host_sources += files('dump.c', 'file.c', 'format.c', 'open.c', 'vmcore.c', 'vmcoreinfo.c',
  'write.c')
