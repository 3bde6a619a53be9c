vm_sources += files('exec.c', 'gdb.c', 'screen.c', 'script.c', 'share.c', 'terminal.c')
