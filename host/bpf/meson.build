host_sources += files('arena.c', 'entries.c', 'globals.c', 'lookup.c', 'pointees.c',
  'verified.c', 'view.c')
