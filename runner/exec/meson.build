runner_sources += files('exec.c', 'gdb.c', 'relay.c', 'request.c', 'terminal.c',
  'share/ninep.c', 'share/share.c', 'share/staging.c', 'share/view.c', 'share/virtiofsd.c')
commands += ['exec', 'shell']
