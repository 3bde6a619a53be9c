runner_sources += files('exec.c', 'gdb.c', 'relay.c', 'request.c', 'share/share.c', 'terminal.c',
  'share/virtiofsd.c')
commands += ['exec', 'shell']
