host_sources += files('entries.c', 'globals.c', 'verified.c', 'view.c')
