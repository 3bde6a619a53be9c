host_sources += files('entries.c', 'globals.c', 'view.c')
