vm_sources += files('commands.c', 'guest.c', 'kinds.c', 'requests.c')
