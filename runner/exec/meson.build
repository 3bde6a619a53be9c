runner_sources += files('exec.c', 'gdb.c', 'relay.c', 'request.c', 'share.c', 'terminal.c',
  'virtiofsd.c')
commands += ['exec', 'shell']
